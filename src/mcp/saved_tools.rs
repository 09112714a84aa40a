//! The tools that manage saved tools. `tool_list` and `tool_info` show them, and `tool_call` runs them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use super::tool::{About, Context, Effect, Tool, compact};
use crate::analysis::saved::{Arguments, Definition, Edit, Output};
use crate::error::{Error, Result};

#[derive(Deserialize, JsonSchema, Validate)]
struct Named {
    name: String,
}

#[derive(Deserialize, JsonSchema, Validate)]
#[serde(deny_unknown_fields)]
struct Trial {
    /// A saved tool. Give either this or draft.
    name: Option<String>,
    /// A tool that is not saved.
    draft: Option<Definition>,
    #[serde(default)]
    arguments: Arguments,
}

pub fn all() -> Vec<Tool> {
    vec![
        Tool::new(
            About {
                name: "saved_tool_create",
                title: "Save a tool",
                effect: Effect::Configures,
                description: "Saves an analysis as a named tool with typed parameters, in SQL or \
                    Python, for this user's later conversations too. It only reads.",
            },
            |context, tool: Definition| async move {
                confirmation(&context.office.saved_tools().save(tool).await?)
            },
        ),
        Tool::new(
            About {
                name: "saved_tool_edit",
                title: "Edit a saved tool",
                effect: Effect::Discards,
                description: "Replaces the given parts of a saved tool. tool_info shows its code.",
            },
            |context, edit: Edit| async move {
                confirmation(&context.office.saved_tools().edit(edit).await?)
            },
        ),
        Tool::new(
            About {
                name: "saved_tool_test",
                title: "Test a tool",
                effect: Effect::Reads,
                description: "Runs a saved tool, or a draft without saving it.",
            },
            |context, Trial { name, draft, arguments }| async move {
                let tool = match (name, draft) {
                    (Some(name), None) => context.office.saved_tools().get(&name)?,
                    (None, Some(draft)) => draft,
                    _ => return Err(Error::invalid("Give either name or draft, and not both.")),
                };
                run(&context, tool, &arguments).await
            },
        ),
        Tool::new(
            About {
                name: "saved_tool_delete",
                title: "Delete a saved tool",
                effect: Effect::Discards,
                description: "Deletes a saved tool, and returns its definition.",
            },
            |context, Named { name }| async move {
                compact(&json!({ "deleted": context.office.saved_tools().delete(&name)? }))
            },
        ),
    ]
}

pub async fn run(context: &Context, tool: Definition, arguments: &Arguments) -> Result<String> {
    match context.office.saved_tools().run(tool, arguments).await? {
        Output::Sql(answer) => compact(&answer.for_a_model(None)),
        output => compact(&output),
    }
}

fn confirmation(tool: &Definition) -> Result<String> {
    compact(&json!({ "saved": tool.name, "inputSchema": tool.schema(), "run_with": "tool_call" }))
}
