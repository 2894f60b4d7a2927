//! Formats the result of `blame`, for a terminal and as JSON.

use serde_json::{Value, json};

use crate::model::FORMAT;
use crate::search::pass_log::Pass;
use crate::support::text::one_line;
use crate::workflow::blame::{Blame, BlameResult};

impl BlameResult {
    pub fn to_text(&self) -> String {
        let mut lines =
            Vec::from_iter(self.signs.iter().map(|sign| format!("Warning: {}.", sign.text)));
        match &self.blame {
            Blame::Found { program, pass: Pass { name, index, unit }, ir, caveat } => {
                lines
                    .extend([name.clone(), format!("It is pass {index} of {program}, on {unit}.")]);
                lines.extend(caveat.as_ref().map(|caveat| format!("Beware that {caveat}.")));
                lines.push(match ir {
                    Some(file) => format!("The IR from just before it is in {file}"),
                    None => format!("{program} did not print the IR from before it."),
                });
            }
            Blame::NoPass { reason } => lines.push(format!("No pass is to blame: {reason}.")),
        }
        lines.iter().map(|line| one_line(line) + "\n").collect()
    }

    /// The keys `pass`, `index` and `unit` are always present, and null if no pass is named.
    pub fn to_json(&self) -> Value {
        let mut json = json!(self.blame);
        for key in ["pass", "index", "unit"] {
            json[key] = json[key].take();
        }
        (json["format"], json["cell"], json["failure"]) =
            (json!(FORMAT), json!(self.cell), json!(self.failure));
        json["undefined_behaviour"] = self.signs.iter().map(|sign| sign.text.as_str()).collect();
        json
    }
}
