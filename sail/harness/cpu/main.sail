// The start of the Hack CPU's runner. The first cell of the input says which job to do.

function main() -> unit = {
  let job = runner_job_of(runner_next());
  let _ = runner_next();
  match job {
    runner_job_Program => runner_program(),
    runner_job_Script  => runner_script(),
    runner_job_Cases   => runner_cases(),
  }
}
