// Finds the job that a workgroup serves. `src/gpu/shaders/grid.rs` describes the grid.

struct Assignment {
    job: u32,
    // The workgroup's number within the job. The last few of the grid are past their job's end.
    workgroup: u32,
}

fn assignment_of(group: vec3<u32>, groups: vec3<u32>) -> Assignment {
    let number = group.y * groups.x + group.x;
    // The grid has a row for each job, so job `y` can hold the job in which row `y` starts.
    var index = jobs[group.y].row_start;
    // `&` evaluates both sides, which saves a branch. Reading past the last job is harmless.
    while (index + 1u < groups.y) & (jobs[index + 1u].first_workgroup <= number) {
        index++;
    }
    return Assignment(index, number - jobs[index].first_workgroup);
}
