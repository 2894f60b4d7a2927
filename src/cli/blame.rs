//! `firstbad blame`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::choice::Choice;
use super::inquiry::{Inquiry, Options};
use super::{Exit, print, print_json, status};
use crate::blame::{Blame, Pass, blame};
use crate::files;
use crate::outcome::Failure;
use crate::record::FORMAT;
use crate::runner::Halt;
use crate::text::one_line;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Where to save the IR from just before the pass [default: among the results]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn main(arguments: Arguments) -> Exit {
    let output = arguments.output.as_deref();
    let work = async |inquiry: &Inquiry| {
        let choice = inquiry.choose().await?;
        let (failure, found) = Box::pin(search(inquiry, &choice)).await.map_err(Halt::into_stop)?;
        let mut json = json!({"format": FORMAT, "pass": null, "index": null, "unit": null, "cell": choice.position, "failure": failure});
        let (words, status) = match found {
            Blame::Found { program, pass, ir } => {
                let saved = ir.map(|ir| save(inquiry, &choice, &pass, &ir, output)).transpose()?;
                let Pass { name, index, unit } = pass;
                let ir = saved.as_ref().map_or_else(
                    || format!("{program} did not print the IR from before it."),
                    |file| format!("The IR from just before it is in {file}"),
                );
                let lines =
                    [name.clone(), format!("It is pass {index} of {program}, on {unit}."), ir];
                (json["pass"], json["index"], json["unit"]) =
                    (json!(name), json!(index), json!(unit));
                (json["program"], json["ir"]) = (json!(program), json!(saved));
                (lines.map(|line| one_line(&line)).join("\n"), status::AS_EXPECTED)
            }
            Blame::Nobody(reason) => {
                json["reason"] = json!(reason);
                (format!("No pass is to blame: {}.", one_line(&reason)), status::UNEXPECTED)
            }
        };
        if arguments.options.json { print_json(&json) } else { print(&(words + "\n")) }?;
        Ok(status)
    };
    arguments.options.inquire(output, work).await
}

async fn search<'a>(
    inquiry: &Inquiry<'a, '_>,
    choice: &Choice<'a>,
) -> Result<(Failure, Blame), Halt> {
    let subject = inquiry.runner.subject(&choice.target).await?;
    let probe = inquiry.runner.probe(&subject, &choice.cell).await?;
    let hunt = inquiry.hunt(&probe).await?;
    Ok((hunt.failure.clone(), blame(&hunt, &probe).await?))
}

/// Returns the file's path.
pub fn save(
    inquiry: &Inquiry,
    choice: &Choice,
    pass: &Pass,
    ir: &str,
    output: Option<&Path>,
) -> anyhow::Result<String> {
    let stem = choice.cell.case.path.file_stem().unwrap_or_default().to_string_lossy();
    let ending = if ir.starts_with("# Machine code") { "mir" } else { "ll" };
    let file = match output {
        Some(file) => file.to_owned(),
        None => inquiry.keepsake(&format!("{stem}.before-{}.{ending}", pass.index))?,
    };
    files::write_atomically(&file, ir)?;
    Ok(file.to_string_lossy().into_owned())
}
