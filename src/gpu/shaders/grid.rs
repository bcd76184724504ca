//! Gives each job of a dispatch as many workgroups as it needs, however large the others are.
//!
//! The jobs' workgroups are numbered in one sequence, which is folded into a grid with a row for
//! each job. So the grid is as wide as the mean job. `shaders/grid.wgsl` finds a workgroup's job by
//! walking on from the job in which its row starts. If the jobs are of one size, each has its own
//! row, and there is nothing to walk.

/// What the shaders read of a job to find their way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct GridEntry {
    /// The sum of the workgroups of the jobs before it.
    pub first_workgroup: u32,
    /// For the `n`th job, the job that has the first workgroup of the `n`th row.
    pub row_start: u32,
}

/// Returns the grid's width, given each job's number of workgroups. There must be a job.
pub(crate) fn width(workgroups: impl ExactSizeIterator<Item = u32>) -> u32 {
    let rows = workgroups.len() as u32;
    workgroups.sum::<u32>().div_ceil(rows)
}

/// Returns each job's entry, given its number of workgroups.
pub(crate) fn entries(workgroups: impl ExactSizeIterator<Item = u32> + Clone) -> Vec<GridEntry> {
    let width = width(workgroups.clone());
    let mut entries = Vec::with_capacity(workgroups.len());
    let mut total = 0;
    for count in workgroups {
        entries.push(GridEntry {
            first_workgroup: total,
            row_start: 0,
        });
        total += count;
    }
    let mut job = 0;
    for row in 0..entries.len() {
        let first_in_row = row as u32 * width;
        while entries
            .get(job + 1)
            .is_some_and(|next| next.first_workgroup <= first_in_row)
        {
            job += 1;
        }
        entries[row].row_start = job as u32;
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_starts_in_the_job_that_has_its_first_workgroup() {
        let cases = [
            &[7][..],
            &[3, 3, 3],
            &[1, 1, 1, 500],
            &[500, 1, 1, 1],
            &[2, 9, 1, 1, 4],
            &[1, 1, 1, 2],
        ];
        for sizes in cases {
            // The job of each workgroup in the sequence.
            let owners: Vec<u32> = (0..)
                .zip(sizes)
                .flat_map(|(job, &size)| vec![job; size as usize])
                .collect();
            let width = width(sizes.iter().copied()) as usize;
            assert!((owners.len()..owners.len() + sizes.len()).contains(&(width * sizes.len())));
            for (index, entry) in entries(sizes.iter().copied()).into_iter().enumerate() {
                let first = owners
                    .iter()
                    .position(|&owner| owner == index as u32)
                    .unwrap();
                let row_start = owners[(index * width).min(owners.len() - 1)];
                assert_eq!(
                    entry,
                    GridEntry {
                        first_workgroup: first as u32,
                        row_start
                    },
                    "{sizes:?}"
                );
            }
        }
    }
}
