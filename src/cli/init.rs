//! `firstbad init`.

use std::path::PathBuf;

use anyhow::anyhow;

use super::{Exit, print};
use crate::engine::OrUsage;
use crate::support::text::{one_line, shell_word};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to write the files in
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Write a nightly GitHub Actions workflow, and the starter only if there is no matrix yet
    #[arg(long)]
    ci: bool,
}

pub fn main(Arguments { folder, ci }: &Arguments) -> Exit {
    let schema = crate::matrix::schema();
    let starter = [
        ("matrix.yaml", include_str!("starter.yaml")),
        ("matrix.schema.json", &schema),
        ("cases/lsr-pointer.ll", include_str!("../../cases/lsr-pointer.ll")),
        ("results/.gitignore", "*\n"),
    ];
    let workflow =
        (".github/workflows/firstbad.yml", include_str!("../../.github/workflows/firstbad.yml"));
    let needs_starter = !(*ci && folder.join("matrix.yaml").exists());
    let files: Vec<_> = (starter.into_iter().filter(|_| needs_starter))
        .chain(ci.then_some(workflow))
        .map(|(name, text)| (folder.join(name), text))
        .collect();
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(anyhow!(
            "{} exists already; delete it to get a new one, or name another folder",
            path.display()
        ))
        .or_usage();
    }
    let mut report = String::new();
    for (path, text) in &files {
        let made = fs_err::create_dir_all(path.parent().unwrap_or(path));
        made.and_then(|()| fs_err::write(path, text)).map_err(anyhow::Error::new)?;
        let shown = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
        report += &format!("wrote {}\n", one_line(&shown));
    }
    if *ci {
        report += "On GitHub, set the variable FIRSTBAD_GIT to the git URL of firstbad itself.\n";
    }
    let step = match folder.to_string_lossy().as_ref() {
        "." => String::new(),
        folder => format!("cd {} && ", one_line(&shell_word(folder))),
    };
    print(&format!("{report}Next: {step}firstbad run\n"))
}
