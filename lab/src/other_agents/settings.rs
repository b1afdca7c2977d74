//! The least that takes each agent to its prompt with no dialog, talking to the mock API.

use std::path::Path;

use serde_json::json;

use crate::{Sandbox, programs};

const MADE_UP_KEY: &str = "made-up";

pub(super) fn codex(sandbox: &Sandbox, url: &str, trusted: &Path) {
    let settings = format!(
        r#"model = "mock"
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"

[projects.{trusted:?}]
trust_level = "trusted"
"#
    );
    sandbox.write(".codex/config.toml", settings);
}

/// Its provider can only be set in the environment, so it has to come from the login shell.
pub(super) fn copilot(sandbox: &Sandbox, url: &str, trusted: &Path) {
    // It unpacks itself into every new home, which takes longer than the rest of a test.
    let unpacked = programs::cache().join("copilot-unpacked");
    std::fs::create_dir_all(&unpacked).unwrap();
    sandbox.link(".cache/copilot", unpacked);
    let settings = json!({"trustedFolders": [trusted]});
    sandbox.write(".copilot/config.json", settings.to_string());
    let exports = format!(
        "export COPILOT_OFFLINE=true COPILOT_MODEL=mock COPILOT_PROVIDER_BASE_URL={url}/v1 \
         COPILOT_PROVIDER_API_KEY={MADE_UP_KEY}\n"
    );
    sandbox.write(".profile", sandbox.read(".profile") + &exports);
}

pub(super) fn gemini(sandbox: &Sandbox, url: &str, trusted: &Path) {
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-flash"},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
    });
    sandbox.write(".gemini/settings.json", settings.to_string());
    let folders = json!({trusted.display().to_string(): "TRUST_FOLDER"});
    sandbox.write(".gemini/trustedFolders.json", folders.to_string());
    let variables = format!(
        "GEMINI_API_KEY={MADE_UP_KEY}\nGOOGLE_GEMINI_BASE_URL={url}\n\
        GEMINI_API_KEY_AUTH_MECHANISM=bearer\n"
    );
    sandbox.write(".gemini/.env", variables);
}

pub(super) fn opencode(sandbox: &Sandbox, url: &str, _trusted: &Path) {
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{url}/v1"), "apiKey": MADE_UP_KEY},
        "models": {"mock": {}},
    });
    let settings = json!({
        "autoupdate": false,
        "model": "mock/mock",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
        "permission": {"bash": "ask"},
    });
    sandbox.write(".config/opencode/opencode.json", settings.to_string());
}
