//! Runs a profile's `credential_process`. Tokio's processes may install a handler for SIGCHLD,
//! which PyTorch's loader has too, so this uses the standard library's.

use std::io;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use reqsign_core::{CommandExecute, CommandOutput, Error, Result};

#[derive(Debug)]
pub(super) struct Programs;

impl CommandExecute for Programs {
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Result<CommandOutput> {
        // The arguments may be secret.
        run(program, arguments)
            .await
            .map_err(|cause| Error::unexpected(format!("cannot run {program}: {cause}")))
    }
}

/// The program keeps our terminal, where it may ask for a code or say what is wrong.
async fn run(program: &str, arguments: &[&str]) -> io::Result<CommandOutput> {
    let mut command = Command::new(program);
    command.args(arguments).stdout(Stdio::piped());
    let mut child = KilledOnDrop(command.spawn()?);
    let pipe = child.0.stdout.take().expect("its output is piped");
    let output = tokio::task::spawn_blocking(|| io::read_to_string(pipe)).await??;
    loop {
        if let Some(status) = child.0.try_wait()? {
            return Ok(CommandOutput {
                status: status.code().unwrap_or(-1),
                stdout: output.into_bytes(),
                stderr: Vec::new(),
            });
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Ends the program when the request that waits for it times out.
struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            let _ = self.0.wait();
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;
    use rustix::process::{Pid, test_kill_process};

    use super::run;
    use crate::sources::remote::network::Network;

    #[test]
    fn a_program_is_ended_when_nothing_waits_for_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let script = "echo $$ >\"$0\"; exec sleep 600";
        let arguments = ["-c", script, file.path().to_str().unwrap()];
        let start_and_leave = async {
            let mut running = Box::pin(run("sh", &arguments));
            loop {
                assert!((&mut running).now_or_never().is_none());
                let text = std::fs::read_to_string(file.path()).unwrap();
                if let Some(id) = text.strip_suffix('\n') {
                    return Pid::from_raw(id.parse().unwrap()).unwrap();
                }
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        let network = Network::shared().unwrap();
        let id = network.run(Duration::from_secs(60), start_and_leave);
        assert!(test_kill_process(id.unwrap().unwrap()).is_err());
    }
}
