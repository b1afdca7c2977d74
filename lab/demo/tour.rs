//! Sessions that survive a power cut. It fails if one does not remember its first turn.

use okaeri_lab::Sandbox;

const SESSIONS: [(&str, &str); 3] =
    [("api", "fix the login bug"), ("blog", "draft a post"), ("家計簿", "add a chart")];
const FOLLOW_UP: &str = "go on";

pub fn run() {
    let sandbox = Sandbox::new();
    let okaeri = |arguments: &[&str]| {
        println!("$ okaeri {}", arguments.join(" "));
        let output = sandbox.okaeri(arguments);
        print!("{}{}", output.stderr, output.stdout);
        output
    };
    let ask = |name: &str, prompt: &str| {
        let answer = sandbox.pane(name).ask(prompt);
        println!("{name}> {prompt}\n  {answer}");
        answer
    };

    println!("# Start three sessions. The agent is a stand-in that lists the prompts it has seen.");
    for (name, prompt) in SESSIONS {
        sandbox.project(name);
        okaeri(&["start", name, "--name", name]).success();
        ask(name, prompt);
    }
    okaeri(&["status"]).success();

    println!("\n# Cut the power: tmux and every agent are killed without warning.");
    sandbox.power_cycle();
    okaeri(&["status"]);

    println!("\n# Boot. The service that `okaeri install` sets up does this by itself.");
    okaeri(&["restore"]).success();

    println!("\n# Each session still has its conversation.");
    for (name, prompt) in SESSIONS {
        assert_eq!(ask(name, FOLLOW_UP), format!("turns=2 seen=[{prompt}|{FOLLOW_UP}]"));
    }
}
