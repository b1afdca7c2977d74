//! The least that takes each agent to its prompt with no dialog, talking to the mock API.

use std::path::Path;

use serde_json::json;

use super::mock_api::WITHOUT_TOOLS;
use crate::Sandbox;

const MADE_UP_KEY: &str = "made-up";

pub(super) fn aider(sandbox: &Sandbox, url: &str, trusted: &Path) {
    sandbox.run(sandbox.command("git").args(["init", "--quiet"]).arg(trusted)).success();
    let settings = json!({
        "model": "openai/mock",
        "openai-api-base": format!("{url}{WITHOUT_TOOLS}"),
        "openai-api-key": MADE_UP_KEY,
        "analytics-disable": true,
        "check-update": false,
        "gitignore": false,
        "show-model-warnings": false,
        "show-release-notes": false,
    });
    // JSON is YAML too.
    sandbox.write(".aider.conf.yml", settings.to_string());
}

pub(super) fn cline(sandbox: &Sandbox, url: &str, _trusted: &Path) {
    let mut auth = sandbox.command("cline");
    auth.args(["auth", "--provider", "openai-compatible", "--modelid", "mock"]);
    sandbox.run(auth.args(["--apikey", MADE_UP_KEY, "--baseurl", url])).success();
    // Each start shows one advertisement that has not been shown yet, and it swallows a key.
    let shown = json!({"cline-cli-cline-pass-intro": true, "cline-cli-desktop-launch": true});
    sandbox.write(".cline/data/settings/cli-notices.json", json!({"shown": shown}).to_string());
}

pub(super) fn grok(sandbox: &Sandbox, url: &str, _trusted: &Path) {
    let settings = format!(
        r#"cli.auto_update = false
models.default = "mock"

[model.mock]
model = "mock"
base_url = "{url}"
api_key = "{MADE_UP_KEY}"
api_backend = "chat_completions"
context_window = 128000
"#
    );
    sandbox.write(".grok/config.toml", settings);
}

pub(super) fn kilo(sandbox: &Sandbox, url: &str, _trusted: &Path) {
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": url, "apiKey": MADE_UP_KEY},
        "models": {"mock": {}},
    });
    let settings = json!({
        "autoupdate": false,
        "snapshot": false,
        "model": "mock/mock",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
    });
    sandbox.write(".config/kilo/kilo.json", settings.to_string());
}

pub(super) fn kimi(sandbox: &Sandbox, url: &str, trusted: &Path) {
    let settings = format!(
        r#"default_model = "mock"
telemetry = false

[providers.mock]
type = "openai"
base_url = "{url}"
api_key = "{MADE_UP_KEY}"

[models.mock]
provider = "mock"
model = "mock"
max_context_size = 128000
"#
    );
    sandbox.write(".kimi-code/config.toml", settings);
    // A trusted directory is a file named after its last component and the hash of its path.
    let path = sandbox.write(sandbox.root().join("trusted-path"), trusted.to_str().unwrap());
    let hash = sandbox.command("sha256sum").arg(path).output().unwrap().stdout;
    let (name, hash) = (trusted.file_name().unwrap(), String::from_utf8_lossy(&hash[..12]));
    let file = format!(".kimi-code/workspace-trust/wd_{}_{hash}", name.display());
    sandbox.write(file, json!({"root": trusted, "trustedAt": 1}).to_string());
}

pub(super) fn omp(sandbox: &Sandbox, url: &str, _trusted: &Path) {
    sandbox.write(".omp/agent/models.yml", pi_models(url));
    let settings = json!({
        "modelRoles": {"default": "mock/mock"},
        "startup": {"checkUpdate": false, "setupWizard": false},
    });
    sandbox.write(".omp/agent/config.yml", settings.to_string());
}

pub(super) fn pi(sandbox: &Sandbox, url: &str, _trusted: &Path) {
    sandbox.write(".pi/agent/models.json", pi_models(url));
}

fn pi_models(url: &str) -> String {
    let provider = json!({
        "baseUrl": url,
        "api": "openai-completions",
        "apiKey": MADE_UP_KEY,
        "models": [{"id": "mock"}],
    });
    json!({"providers": {"mock": provider}}).to_string()
}

pub(super) fn qwen(sandbox: &Sandbox, url: &str, _trusted: &Path) {
    let settings = json!({
        "general": {"enableAutoUpdate": false},
        "model": {"name": "mock"},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "openai"}},
    });
    sandbox.write(".qwen/settings.json", settings.to_string());
    let variables =
        format!("OPENAI_API_KEY={MADE_UP_KEY}\nOPENAI_BASE_URL={url}\nOPENAI_MODEL=mock\n");
    sandbox.write(".qwen/.env", variables);
}

pub(super) fn vibe(sandbox: &Sandbox, url: &str, trusted: &Path) {
    let settings = format!(
        r#"active_model = "mock"
enable_auto_update = false
enable_update_checks = false
enable_telemetry = false

[[providers]]
name = "mock"
api_base = "{url}"
api_key_env_var = "MOCK_API_KEY"
api_style = "openai"
backend = "generic"

[[models]]
name = "mock"
provider = "mock"
alias = "mock"
"#
    );
    sandbox.write(".vibe/config.toml", settings);
    sandbox.write(".vibe/.env", format!("MOCK_API_KEY={MADE_UP_KEY}\n"));
    let folders = format!("trusted = [{trusted:?}]\nuntrusted = []\n");
    sandbox.write(".vibe/trusted_folders.toml", folders);
}
