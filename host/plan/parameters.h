/* Every number that only makes a plan fast. Those that keep a kernel right are in the planner's
 * code.
 *
 * A row has a name, its default, its range, and what it trades. The defaults were measured on an
 * H100 and an H200. Any values within the ranges give right results. The tuner works down the list,
 * so those that matter most on an unknown device come first. */
#ifndef NNP_PARAMETERS_H
#define NNP_PARAMETERS_H

/* clang-format off */

/* NUMBER takes any whole number of its range, and POWER a power of two. */
#define NNP_EACH_PARAMETER(NUMBER, POWER) \
    /* ---- Which mapping, and how large a group ---- */ \
    NUMBER(staged_channels, 7, 0, 7, "The most channels that are staged.") \
    NUMBER(awkward_staged_channels, 31, 0, 31, "The same for sliding windows over awkward pixels.") \
    NUMBER(unstaged_surcharge, 120, 25, 400, "The cost, in percent, of not staging what could be.") \
    POWER(group_size, 256, 8, 256, "The largest group: less wait at barriers, or larger teams.") \
    POWER(tile_group_size, 128, 8, 256, "The same for the slide and the route.") \
    POWER(vector_bytes, 16, 4, 16, "The widest access: fewer instructions, or more registers.") \
    POWER(wave, 32, 8, 64, "Work-items that run in step, which chunks and groups should fill.") \
    NUMBER(resident_per_unit, 1024, 1, 4096, "Work-items that keep a compute unit busy.") \
    NUMBER(groups_per_unit, 4, 1, 64, "The fewest groups that do.") \
    NUMBER(box_bytes, 32768, 2048, 65536, "A staged box: less halo, or more groups on a unit.") \
    NUMBER(large_box_bytes, 49152, 2048, 65536, "The most for a box, where that saves work.") \
    NUMBER(round_kilobytes, 262144, 1, 1048576, "A round's workspace: in cache, or fewer launches.") \
    /* ---- Which family. A cost is a call's time, in percent of a copy's. ---- */ \
    NUMBER(slide_cost, 120, 100, 2000, "The slide's cost.") \
    NUMBER(route_cost, 120, 100, 2000, "The route's, while few windows hold an input.") \
    NUMBER(wide_route_cost, 150, 100, 2000, "The same when staged, where long strides make tiles large.") \
    NUMBER(reduce_cost, 150, 100, 2000, "The reduce's.") \
    NUMBER(spread_cost, 150, 100, 2000, "The spread's.") \
    NUMBER(tally_cost, 122, 100, 2000, "The tally's, at the least.") \
    NUMBER(narrow_tally_cost, 147, 100, 2000, "The same for values of under 32 bits.") \
    NUMBER(trickle_cost, 250, 100, 2000, "The trickle's.") \
    NUMBER(scatter_cost, 106, 100, 2000, "The scatter's, where windows are few.") \
    NUMBER(filled_scatter_cost, 150, 100, 2000, "The same where the fill must go before it.") \
    NUMBER(broadcast_cost, 105, 100, 2000, "The broadcast's.") \
    NUMBER(sweep_cost, 150, 10, 100000, "The sweep's, for each time that it moves the call's bytes.") \
    NUMBER(funnel_cost, 150, 10, 100000, "The funnel's, likewise.") \
    NUMBER(vector_window_surcharge, 150, 25, 400, "In percent, of staging or sliding whole vectors.") \
    NUMBER(split_pixel_bytes, 512, 0, 4096, "Bytes of a pixel below which its split sectors tell.") \
    NUMBER(repack_work, 262144, 1, 16777216, "Taps from which copies beat the generic kernel.") \
    NUMBER(instruction_cost, 17, 1, 1000, "Of one in the slide, in percent of copying a byte.") \
    NUMBER(paired_instruction_cost, 32, 1, 1000, "The same with indices or exponents.") \
    NUMBER(route_instruction_cost, 18, 1, 1000, "The same in the route.") \
    NUMBER(tally_instruction_cost, 22, 1, 1000, "The same in the tally.") \
    NUMBER(portable_surcharge, 250, 100, 1000, "In percent, of sliding long windows without PTX.") \
    NUMBER(dilated_route_surcharge, 160, 100, 1000, "In percent, of a 3-D route with dilation and stride.") \
    NUMBER(staged_item_bytes, 512, 64, 65536, "Of a box, a work-item's share past which too few run.") \
    NUMBER(phases_surcharge, 200, 25, 400, "In percent, of a sweep or funnel whose lines interleave.") \
    NUMBER(slight_overlap_surcharge, 130, 25, 400, "The same for one pass whose windows share little.") \
    NUMBER(vain_staging_percent, 240, 100, 10000, "Of the direct slide's work, the most when staged.") \
    NUMBER(vain_paired_percent, 150, 100, 10000, "The same for planes at stride 1, with indices.") \
    NUMBER(scatter_window_bytes, 50, 0, 1000, "One of the scatter's windows, as so much to copy.") \
    NUMBER(scatter_visit_bytes, 16, 0, 1000, "Likewise its look at one that overlaps.") \
    NUMBER(free_visits, 2, 1, 1000, "Windows to an input from which the other families slow down.") \
    NUMBER(window_toll, 40, 0, 1000, "What starting a window costs those, as so many taps.") \
    NUMBER(launch_kilobytes, 4096, 1, 65536, "What one more launch costs, as so much to copy.") \
    NUMBER(broadcast_taps, 8, 2, 1024, "The shortest window to broadcast, and not slide or route.") \
    NUMBER(even_taps, 4, 1, 8, "The longest even adaptive window that is worth a compile to slide.") \
    /* ---- The reduce ---- */ \
    POWER(reduce_group_size, 128, 8, 256, "Its group where tasks abound: less wait, or larger teams.") \
    NUMBER(least_share, 8, 2, 4096, "A member's fewest accesses: less merging, or more work-items.") \
    NUMBER(long_share, 64, 2, 4096, "Accesses each from which parts are worth a second launch.") \
    NUMBER(reduce_accesses, 16, 1, 1024, "What a work-item without a team takes on.") \
    NUMBER(staged_reduce_accesses, 72, 1, 1024, "The same when staged.") \
    NUMBER(staged_member_bytes, 288, 16, 16384, "A staged member's share of a window.") \
    NUMBER(staged_reduce_percent, 800, 100, 10000, "Of a call's bytes, the most to spend on staging.") \
    NUMBER(strip, 12, 2, 16, "Small loads in flight: less waiting, or more registers and waste.") \
    NUMBER(vector_strip, 6, 2, 16, "The same for loads of 8 bytes or more.") \
    NUMBER(global_strip, 4, 2, 16, "The same for those of a global pool.") \
    NUMBER(row_strip, 3, 2, 16, "The same for vectors along a row.") \
    NUMBER(long_row, 16, 1, 1024, "Accesses to a row from which members lie side by side on it.") \
    NUMBER(long_staged_row, 4, 1, 1024, "The same when staged, where rows may begin on one bank.") \
    POWER(narrow_chunk, 8, 1, 64, "A chunk that leaves room for a team, yet fills a sector.") \
    POWER(paired_components, 4, 1, 16, "The most components that each carry an index or exponent.") \
    NUMBER(spare_windows_per_unit, 2, 1, 1024, "Windows to a compute unit from which tasks abound.") \
    NUMBER(one_vector_windows, 4, 1, 1024, "Windows of one vector to a row that need no staging.") \
    NUMBER(compiled_fractional_taps, 32, 0, 32, "The largest fractional window to compile in.") \
    NUMBER(compiled_fractional_rows, 8, 1, 64, "How many of those a work-item takes.") \
    /* ---- The other backward families ---- */ \
    NUMBER(spread_rows, 16, 2, 1024, "A work-item's column: fewer windows reread, or fewer tasks.") \
    NUMBER(global_spread_rows, 8, 2, 1024, "The same for a global pool.") \
    NUMBER(staged_column_bytes, 128, 16, 4096, "The same when staged.") \
    POWER(spread_group_size, 128, 8, 256, "The largest group of the spread and the trickle.") \
    NUMBER(trickle_rows, 32, 2, 256, "The trickle's column; twice that in 3-D.") \
    NUMBER(trickle_columns, 2, 1, 4, "Its width; one more in 3-D.") \
    NUMBER(tally_bytes, 49152, 2048, 65536, "The tally's box: less halo, or more groups on a unit.") \
    POWER(tally_group_size, 256, 8, 256, "Its largest group: less halo, or less wait at barriers.") \
    NUMBER(resident_tallies, 4, 1, 8, "On CUDA, its groups of 256 whose room bounds its registers.") \
    NUMBER(tally_window_cost, 30, 1, 1000, "Its instructions for a window.") \
    NUMBER(tally_axis_cost, 12, 0, 1000, "Those for each axis, and as many again for a dilation.") \
    NUMBER(tally_vector_cost, 12, 1, 1000, "For a vector of inputs.") \
    NUMBER(tally_run_cost, 400, 0, 10000, "For starting to write a run of those.") \
    NUMBER(tally_group_cost, 2000, 0, 100000, "For starting a group.") \
    NUMBER(tally_cells_each, 48, 8, 1024, "Inputs that call for a work-item, however few the windows.") \
    NUMBER(crowded_windows, 32, 1, 1000, "Windows to an input from which neighbours add up first.") \
    NUMBER(tally_work_item_cost, 150, 0, 1000, "For starting a work-item.") \
    NUMBER(span_bytes, 16384, 1024, 262144, "What a scatter's group clears while it stays in cache.") \
    NUMBER(least_span_bytes, 4096, 1024, 65536, "The same in a problem too small to fill the device.") \
    NUMBER(span_per_window, 16, 1, 1024, "Elements cleared to each window that a group looks at.") \
    POWER(scatter_group_size, 128, 8, 256, "The largest group of a scatter that clears.") \
    NUMBER(resident_repacks, 4, 1, 8, "On CUDA, the repack's groups of 256 that bound its registers.") \
    NUMBER(broadcast_strip, 2, 1, 8, "Vectors to a work-item of the broadcast.") \
    /* ---- The sweep and the funnel ---- */ \
    NUMBER(staged_lanes, 16, 0, 64, "The most lines side by side that are staged.") \
    POWER(line_group_size, 256, 8, 256, "Their group: less halo, or less wait at barriers.") \
    POWER(row_group_size, 128, 8, 256, "The same for a sweep that stages lines one by one.") \
    NUMBER(resident_lines, 3, 1, 8, "On CUDA, groups of 256 whose room bounds their registers.") \
    NUMBER(segment_percent, 300, 50, 1600, "Of its halo, a segment that is worth fewer lanes.") \
    POWER(sweep_results, 16, 2, 32, "A work-item's results: fewer cells reread, or more registers.") \
    POWER(sweep_registers, 32, 8, 256, "The registers that those may take.") \
    NUMBER(few_sweep_blocks, 5, 0, 64, "Blocks to a staged line up to which those are halved.") \
    NUMBER(sweep_totals, 8, 1, 64, "Blocks' totals to join one by one, and not after a barrier.") \
    NUMBER(funnel_bytes, 24576, 2048, 65536, "A group's cells: less halo, or more groups on a unit.") \
    NUMBER(funnel_block, 8, 1, 256, "A work-item's fewest windows: less merging, or more work-items.") \
    POWER(funnel_strip, 4, 1, 16, "Those whose loads are in flight together.") \
    /* ---- Register tiles ---- */ \
    NUMBER(registers, 176, 16, 65536, "For a tile's running results: larger tiles, or spills.") \
    NUMBER(unspilled_registers, 212, 16, 1024, "The same, past which a tile takes twice as long.") \
    NUMBER(result_registers, 64, 8, 512, "The same before vectors are halved, for more groups.") \
    NUMBER(narrow_totals, 200, 16, 1024, "The same for a route's totals, where values are narrow.") \
    NUMBER(slots, 400, 16, 512, "Slots that compilers still unroll, in reasonable time.") \
    NUMBER(strided_slots, 96, 16, 512, "The same where the reduce does as well without a compile.") \
    NUMBER(shared_slots, 150, 16, 512, "The most for a direct tile of several strided windows.") \
    NUMBER(results, 64, 8, 128, "Results likewise.") \
    NUMBER(offers, 760, 64, 1024, "A route's comparisons likewise. Past it, speed halves unannounced.") \
    NUMBER(offers_per_depth, 650, 64, 1024, "The same for one depth of windows.") \
    NUMBER(route_links, 1400, 64, 4096, "The same for those windows times the results, held or not.") \
    NUMBER(vector_offers, 800, 64, 2048, "The same over all components.") \
    NUMBER(vector_slots, 1200, 64, 4096, "Slots over all components; half as many with indices.") \
    NUMBER(vector_powers, 128, 16, 1024, "The same for an Lp, which takes a power of each.") \
    NUMBER(long_window, 8, 2, 64, "Taps from which the menus for long windows apply.") \
    NUMBER(small_window, 3, 1, 8, "Taps up to which neighbouring tiles share most of a line.") \
    POWER(line_bytes, 128, 32, 256, "A cache line, which a chunk of those fills.") \
    NUMBER(short_row, 64, 0, 1024, "Inputs to a row up to which shorter strided tiles are tried.") \
    NUMBER(resident_groups, 3, 1, 16, "On CUDA, groups whose room bounds a kernel's registers.") \
    NUMBER(resident_routes, 4, 1, 16, "The same for a route at stride 1.") \
    NUMBER(resident_staged, 8, 1, 16, "The same when staged.") \
    NUMBER(resident_long_windows, 4, 1, 16, "The same for staged long windows, and volumes.") \
    NUMBER(resident_large_tiles, 5, 1, 16, "The same for other staged tiles that hold much.") \
    /* ---- Estimates that choose among tiles and boxes, in about an instruction ---- */ \
    POWER(banks, 32, 8, 64, "Banks of 4 bytes in local memory.") \
    NUMBER(task_cost, 30, 0, 1000, "Finding a task's place.") \
    NUMBER(slot_cost, 2, 0, 100, "Joining a slot.") \
    NUMBER(result_cost, 6, 0, 100, "Finishing a result.") \
    NUMBER(offer_cost, 2, 0, 100, "One of a route's comparisons.") \
    NUMBER(global_access_cost, 4, 0, 100, "An access that is not staged.") \
    NUMBER(staged_byte_cost, 2, 0, 100, "Staging a byte.") \
    NUMBER(group_toll_bytes, 2048, 0, 65536, "Starting a staged group, as so many bytes.") \
    NUMBER(run_toll_bytes, 512, 0, 65536, "Starting to copy a run, likewise.") \
    NUMBER(large_box_percent, 97, 1, 100, "Of a usual box's work, the most that a large one may do.") \
    NUMBER(route_box_percent, 50, 10, 100, "Of a box of whole rasters, if indices pass through registers.") \
    NUMBER(disjoint_box_percent, 75, 10, 100, "The same where windows do not overlap.") \
    NUMBER(fewest_box_tasks, 64, 32, 16384, "Tasks to a box however small the problem.") \
    NUMBER(raw_index_readers, 9, 0, 1000, "Windows to an input up to which int64 is staged as it is.") \
    NUMBER(raw_index_height, 9, 0, 1000, "Their most rows, since a halo of int64 takes room.")

/* A menu has up to four register tiles, each as its windows along D, H and W. The planner takes the
 * cheapest, so a longer menu fits more sizes and costs more compiles. A tile's lengths apply along
 * the axes that slide at stride 1; along the rest, those of the first tile of a strided menu. */
#define NNP_EACH_MENU(MENU) \
    MENU(strided, "Direct and strided: one window streams best.", {{1, 1, 1}}) \
    MENU(strided_shared, "The same where windows share much, or load singly.", {{1, 4, 2}}, {{1, 2, 2}}) \
    MENU(strided_backward, "The same, backward through windows that overlap.", {{1, 2, 2}}) \
    MENU(strided_narrow_backward, "The same where values and indices are narrow.", {{1, 1, 2}}) \
    MENU(strided_deep, "Direct and strided, with indices, where windows overlap along D.", {{2, 1, 1}}) \
    MENU(strided_deep_backward, "The same, backward.", {{2, 1, 2}}) \
    MENU(rows, "Direct, in 1-D.", {{1, 1, 8}}, {{1, 1, 2}}) \
    MENU(long_rows, "The same for long windows.", {{1, 1, 24}}, {{1, 1, 8}}) \
    MENU(small_windows, "Direct, for small windows and for routes.", {{1, 4, 2}}, {{1, 1, 2}}) \
    MENU(small_paired, "The same with indices or exponents.", {{1, 2, 2}}, {{1, 1, 2}}) \
    MENU(planes, "Direct, for middling windows.", {{1, 4, 4}}, {{1, 2, 2}}, {{1, 1, 2}}) \
    MENU(long_windows, "Direct, for long ones.", {{1, 5, 5}}, {{1, 4, 4}}, {{1, 2, 2}}) \
    MENU(volumes, "Direct, for those that slide along D.", {{4, 2, 2}}, {{2, 2, 2}}) \
    MENU(routed_volumes, "The same for routes.", {{2, 2, 2}}) \
    MENU(staged_strided, "Staged and strided.", {{1, 4, 1}}) \
    MENU(staged_strided_narrow, "The same for 16-bit values that overlap along H.", {{1, 7, 1}}) \
    MENU(staged_strided_paired, "The same in 2-D with indices or exponents.", {{1, 3, 3}}) \
    MENU(staged_strided_deep, "Staged and strided, for windows that overlap along D.", {{4, 1, 1}}) \
    MENU(staged_shared_planes, "Also tried where windows share half of a row or more.", {{1, 4, 3}}, {{1, 7, 3}}) \
    MENU(staged_shared_volumes, "The same in 3-D.", {{2, 2, 3}}, {{3, 3, 1}}) \
    MENU(staged_strided_rows, "The same in 1-D.", {{1, 1, 7}}) \
    MENU(staged_far_strided_rows, "The same at long strides.", {{1, 1, 3}}) \
    MENU(staged_strided_backward, "Staged, strided and backward in 2-D.", {{1, 2, 2}}) \
    MENU(staged_shared_backward, "The same for windows that overlap.", {{1, 2, 3}}) \
    MENU(staged_volumes_backward, "Staged, strided and backward in 3-D.", {{1, 2, 1}}) \
    MENU(staged_narrow_volumes_backward, "The same for 16-bit values.", {{1, 4, 1}}) \
    MENU(staged_deep_routes, "The same for routes that overlap along D.", {{2, 2, 1}}) \
    MENU(staged_rows, "Staged, in 1-D. Odd lengths keep neighbours on different banks.", \
         {{1, 1, 21}}, {{1, 1, 13}}, {{1, 1, 5}}) \
    MENU(staged_planes, "Staged, in 2-D.", {{1, 7, 2}}, {{1, 10, 2}}, {{1, 5, 5}}, {{1, 2, 2}}) \
    MENU(staged_long_windows, "The same for long windows.", {{1, 7, 7}}, {{1, 10, 5}}, {{1, 5, 5}}) \
    MENU(staged_routes, "The same for routes.", {{1, 7, 2}}, {{1, 7, 3}}, {{1, 4, 2}}, {{1, 4, 1}}) \
    MENU(staged_volumes, "Staged, sliding along D.", {{4, 4, 2}}, {{4, 7, 1}}, {{4, 4, 1}}, {{4, 4, 3}}) \
    MENU(staged_paired_volumes, "The same with indices or exponents.", {{4, 4, 2}}, {{4, 7, 1}}, {{4, 4, 1}})

/* clang-format on */

#endif
