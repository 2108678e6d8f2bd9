//! Reads the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use lexopt::prelude::{Long, Short, Value, ValueExt};
use resq_analysis::{did_you_mean, one_of};
use resq_base::migrate::Policy;

use crate::diff::Instructions;
use crate::outcome::{Failure, Result};

const COMMANDS: [&str; 5] = ["new", "schema", "status", "migrate", "check"];

pub struct Invocation {
    pub command: Command,
    pub project: Option<PathBuf>,
    pub schema: Option<String>,
}

pub enum Command {
    /// Print this text, which needs no project.
    Print(String),
    New(New),
    Schema,
    Status {
        file: PathBuf,
        policy: Policy,
    },
    Migrate {
        file: PathBuf,
        policy: Policy,
        is_trial: bool,
    },
    Check {
        file: PathBuf,
    },
}

#[derive(Default)]
pub struct New {
    pub name: String,
    pub wanted: Option<PathBuf>,
    pub instructions: Instructions,
    pub is_dry_run: bool,
}

/// Everything that the command line can hold, before it is known to make sense.
#[derive(Default)]
struct Words {
    command: String,
    operand: Option<OsString>,
    project: Option<PathBuf>,
    schema: Option<String>,
    new: New,
    policy: Policy,
    is_trial: bool,
    wants_help: bool,
    wants_version: bool,
}

impl Invocation {
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let mut read = Words::default();
        read.policy.is_command = true;
        let outcome = read.read(lexopt::Parser::from_args(words));
        let (project, schema) = (read.project.take(), read.schema.take());
        let help = ["resq", &read.command, "--help"]
            .join(" ")
            .replace("  ", " ");
        let command = (outcome.and_then(|()| read.into_command()))
            .map_err(|error| Failure::usage(format!("{error}\nFor the usage, run `{help}`.")))?;
        Ok(Self {
            command,
            project,
            schema,
        })
    }
}

impl Words {
    fn read(&mut self, mut parser: lexopt::Parser) -> Result<(), lexopt::Error> {
        while let Some(word) = parser.next()? {
            let (new, policy) = (&mut self.new, &mut self.policy);
            match (self.command.as_str(), word) {
                (_, Short('h') | Long("help")) => self.wants_help = true,
                (_, Short('V') | Long("version")) => self.wants_version = true,
                (_, Long("json")) => {}
                (_, Short('C') | Long("project")) => self.project = Some(parser.value()?.into()),
                (_, Long("schema")) => self.schema = Some(parser.value()?.string()?),
                ("", Value(word)) if word == "help" => self.wants_help = true,
                ("", Value(word)) => self.command = command_named(word.string()?)?,
                (command, Value(operand)) if command != "schema" && self.operand.is_none() => {
                    self.operand = Some(operand);
                }
                ("new", Long("to")) => new.wanted = Some(parser.value()?.into()),
                ("new", Long("dry-run")) => new.is_dry_run = true,
                ("new", Long("drop")) => new.instructions.drops.push(parser.value()?.string()?),
                ("new", Long("rename")) => {
                    let rename = pair(&mut parser, '=', "--rename OLD=NEW")?;
                    new.instructions.renames.push(rename);
                }
                ("new", Long("fill")) => {
                    let fill = pair(&mut parser, '=', "--fill TABLE.COLUMN=SQL")?;
                    new.instructions.fills.push(fill);
                }
                ("migrate", Long("trial")) => self.is_trial = true,
                ("migrate", Long("up-to")) => policy.up_to = Some(parser.value()?.parse()?),
                ("status" | "migrate", Long(option)) => {
                    let option = option.to_owned();
                    read_history_option(&option, &mut parser, policy)?;
                }
                (_, word) => return Err(word.unexpected()),
            }
        }
        Ok(())
    }

    fn into_command(self) -> Result<Command, lexopt::Error> {
        let Self {
            mut new,
            policy,
            is_trial,
            ..
        } = self;
        if self.wants_help {
            return Ok(Command::Print(crate::help::text(&self.command)));
        } else if self.wants_version {
            return Ok(Command::Print(format!(
                "resq {}\n",
                env!("CARGO_PKG_VERSION")
            )));
        }
        let operand = |what| {
            self.operand
                .ok_or(format!("`{}` needs {what}", self.command))
        };
        const FILE: &str = "the path of a database";
        Ok(match self.command.as_str() {
            "new" if new.wanted.is_none() && new.instructions != Instructions::default() => {
                return Err("`--rename`, `--drop` and `--fill` need `--to FILE`".into());
            }
            "new" => {
                new.name = operand("a name for the migration")?.string()?;
                Command::New(new)
            }
            "schema" => Command::Schema,
            "status" => Command::Status {
                file: operand(FILE)?.into(),
                policy,
            },
            "migrate" => Command::Migrate {
                file: operand(FILE)?.into(),
                policy,
                is_trial,
            },
            "check" => Command::Check {
                file: operand(FILE)?.into(),
            },
            _ => return Err(format!("give a command: {}", one_of(&COMMANDS)).into()),
        })
    }
}

fn command_named(name: String) -> Result<String, lexopt::Error> {
    if COMMANDS.contains(&name.as_str()) {
        return Ok(name);
    }
    let way_out =
        did_you_mean(&name, COMMANDS).unwrap_or_else(|| format!("use {}", one_of(&COMMANDS)));
    Err(format!("there is no command `{name}`; {way_out}").into())
}

fn read_history_option(
    option: &str,
    parser: &mut lexopt::Parser,
    policy: &mut Policy,
) -> Result<(), lexopt::Error> {
    match option {
        "allow-out-of-order" => policy.allow_out_of_order = true,
        "allow-unknown" => policy.allow_unknown = true,
        "baseline" => policy.baseline = Some(parser.value()?.parse()?),
        "baseline-from-user-version" => policy.baseline_from_user_version = true,
        "accept-edit" => {
            let (version, checksum) = pair(parser, ':', "--accept-edit VERSION:CHECKSUM")?;
            policy.accepted_edits.push((
                OsString::from(version.trim()).parse()?,
                checksum.trim().into(),
            ));
        }
        _ => return Err(Long(option).unexpected()),
    }
    Ok(())
}

/// The value of an option that is written as `form`, in its two parts.
fn pair(
    parser: &mut lexopt::Parser,
    separator: char,
    form: &str,
) -> Result<(String, String), lexopt::Error> {
    let value = parser.value()?.string()?;
    match value.split_once(separator) {
        Some((left, right)) if !left.trim().is_empty() && !right.trim().is_empty() => {
            Ok((left.into(), right.into()))
        }
        _ => Err(format!("`{value}` does not fit `{form}`").into()),
    }
}
