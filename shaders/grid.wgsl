// Finds the job that a workgroup serves. `src/gpu/shader/grid.rs` lays them out.

struct Assignment {
    job: u32,
    // Its number within the job. It is past the job's end for a few at the end of the grid.
    workgroup: u32,
}

fn assignment_of(group: vec3<u32>, groups: vec3<u32>) -> Assignment {
    let number = group.y * groups.x + group.x;
    var index = jobs[group.y].row_start;
    while (index + 1u < groups.y) & (jobs[index + 1u].first_workgroup <= number) {
        index++;
    }
    return Assignment(index, number - jobs[index].first_workgroup);
}
