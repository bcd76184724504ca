// A thread turns one tile of samples into upright pixels.
//
// A row of a tile is whole words, however the tile is turned. So that no two threads share a word,
// the output is the region widened to whole tiles.

// Turns a tile's pixels as the file's orientation asks.
fn upright(stored: Square) -> Square {
    var rows = stored;
    if (job.turn & SWAPS_AXES) != 0u {
        rows = transposed(rows);
    }
    if (job.turn & REVERSES_COLUMNS) != 0u {
        rows = Square(rows[0].wzyx, rows[1].wzyx, rows[2].wzyx, rows[3].wzyx);
    }
    if (job.turn & REVERSES_ROWS) != 0u {
        rows = Square(rows[3], rows[2], rows[1], rows[0]);
    }
    return rows;
}

// Returns the tile of the window from which a tile of the output comes.
fn stored_tile(tile: vec2<u32>) -> vec2<u32> {
    let is_reversed = (vec2(job.turn) & vec2(REVERSES_COLUMNS, REVERSES_ROWS)) != vec2(0u);
    let unreversed = select(tile, job.tiles - 1u - tile, is_reversed);
    return job.first_tile + select(unreversed, unreversed.yx, (job.turn & SWAPS_AXES) != 0u);
}

// Stores one row of a tile, which is four pixels.
fn store_row(tile: vec2<u32>, y: u32, row: vec4<i32>) {
    let place = job.pixels + ((4u * tile.y + y) * job.tiles.x + tile.x) * job.channels;
    let rgb = vec4<u32>(row);
    if job.channels == 1u {
        // The products move each pixel's first byte into place, and the sum joins them.
        pixels[place] = dot(rgb & vec4(255u), vec4(0x1u, 0x100u, 0x10000u, 0x1000000u));
        return;
    }
    // Four pixels of three bytes make three words.
    pixels[place] = rgb.x | (rgb.y << 24u);
    pixels[place + 1u] = (rgb.y >> 8u) | (rgb.z << 16u);
    pixels[place + 2u] = (rgb.z >> 16u) | (rgb.w << 8u);
}

@compute @workgroup_size(PAINT_THREADS)
fn paint(
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(local_invocation_index) thread: u32
) {
    let number = find_job(PAINT, workgroup.x) * PAINT_THREADS + thread;
    let tile = vec2(number % job.tiles.x, number / job.tiles.x);
    if tile.y >= job.tiles.y {
        return;
    }
    let rows = upright(colours(stored_tile(tile)));
    store_row(tile, 0u, rows[0]);
    store_row(tile, 1u, rows[1]);
    store_row(tile, 2u, rows[2]);
    store_row(tile, 3u, rows[3]);
}
