! Usage: test_fortran FORMAT_1 STORAGE_RANKS. tests/format/test_frozen.c says what that data set holds.
program test_fortran
    use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
    use mpi_f08
    use rankhop
    implicit none
    type(rh_world) :: world
    type(rh_world_info) :: place
    type(rh_graph) :: graph
    character(4096) :: path, storage
    integer :: threading

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, threading)
    call get_command_argument(1, path)
    call get_command_argument(2, storage)
    call ok(rh_world_create(MPI_COMM_WORLD%MPI_VAL, world, merge(1, 0, storage == "1"), 60d0))
    place = rh_world_describe(world)
    call expect(place%global_size == 3 .and. (place%independent .eqv. storage == "1"), "the world")
    call ok(rh_graph_open(world, path, graph, map=.true.))
    if (storage == "1" .and. place%global_rank == 0) then
        call ok(rh_world_serve(world))
    else
        call look_up()
        call load()
        call ok(rh_world_barrier(world))
        call ok(rh_graph_close(graph))
    end if
    call ok(rh_world_destroy(world))
    call MPI_Finalize()

contains

    subroutine expect(condition, what)
        logical, intent(in) :: condition
        character(*), intent(in) :: what
        if (condition) return
        print *, "wrong: ", what
        call MPI_Abort(MPI_COMM_WORLD, 1)
    end subroutine

    subroutine ok(status)
        integer, intent(in) :: status
        if (status /= RH_OK) call expect(.false., rh_last_error())
    end subroutine

    ! The rows of the attribute that has this number, for some ids.
    function stored(number, width, ids)
        integer, intent(in) :: number, width
        integer(rh_id), intent(in) :: ids(:)
        integer(int64) :: stored(width, size(ids))
        integer :: i, j
        stored = reshape([((mod(5*(ids(j)*width + i) + number, 101_int64), i=0, width - 1), &
                           j=1, size(ids))], shape(stored))
    end function

    subroutine look_up()
        type(rh_attr) :: cube, pairs
        integer(rh_id) :: ids(3)
        real(real64) :: reals(2, 3, 3)
        integer(int32) :: integers(2, 3)
        integer :: status
        ids = [6, place%rank, 6]
        call ok(rh_graph_find_attr(graph, "user.cube", cube))
        call ok(rh_graph_find_attr(graph, "int32", pairs))
        call expect(cube%count == 11 .and. cube%width == 6, "the shape of cube")
        call ok(rh_lookup(cube, ids, reals))
        call expect(all(nint(reshape(reals, [6, 3])) == stored(12, 6, ids)), "the rows of cube")
        call ok(rh_lookup(pairs, ids, integers))
        call expect(all(integers == stored(4, 2, ids)), "the rows of int32")
        call ok(rh_lookup(pairs, ids(:0), integers(:, :0)))

        status = rh_lookup(pairs, ids(:merge(2, 3, place%rank == 1)), integers)
        call expect((status /= RH_OK) .eqv. (place%rank == 1 .or. .not. place%independent), &
                    "one rank's rows of the wrong size")
        call expect(rh_lookup(cube, ids(:1), integers) /= RH_OK, "reals into integers")
        call expect(rh_graph_find_attr(graph, "absent", cube) /= RH_OK, "an absent attribute")
        call expect(index(rh_last_error(), "absent") > 0, "its message")
    end subroutine

    subroutine load()
        type(rh_attr) :: half, time
        type(rh_loader) :: loader
        type(rh_batch) :: batch
        type(rh_position) :: start
        integer(rh_id), pointer :: items(:), users(:)
        integer(int64), pointer :: edges(:, :), times(:, :)
        real(real32), pointer :: rows(:, :)
        real(real64), pointer :: wrong(:, :)
        integer(int64) :: step, e, counts(2)
        call ok(rh_graph_find_attr(graph, "float16", half, real_kind=real32))
        call ok(rh_graph_find_attr(graph, "edge_time", time))
        call ok(rh_loader_create(graph, [-1], loader, attrs=[time, half], seed_type="item", &
                                 seeds=[4_rh_id, 1_rh_id], batch_size=1, shuffle=.true.))
        call ok(rh_loader_start(loader, 2))
        start = rh_loader_position(loader)
        call expect(start%epoch == 2, "the position")
        call ok(rh_loader_resume(loader, start))
        counts = 0
        do step = 1, rh_loader_steps(loader)
            call ok(rh_loader_next(loader, batch))
            call ok(rh_batch_get_nodes(batch, items, "item"))
            call ok(rh_batch_get_nodes(batch, users, "user"))
            call ok(rh_batch_get_edges(batch, edges, "user__buys__item"))
            call rh_batch_rows(batch, half, rows)
            call rh_batch_rows(batch, half, wrong)
            call rh_batch_rows(batch, time, times)
            call expect(all(nint(rows) == stored(10, 2, items)), "a batch's rows")
            call expect(.not. associated(wrong) .and. size(times) == size(edges, 1), "their types")
            if (batch%seed_count == 0) cycle
            ! Edge e runs from user 3 e to item e e.
            call expect(all(users(edges(:, 1) + 1) == &
                            pack([(mod(3*e, 11_int64), e=0, 39)], &
                                 [(mod(e*e, 7_int64) == items(1), e=0, 39)])), "a batch's sources")
            call expect(all(edges(:, 2) == 0), "its targets")
            counts = counts + [batch%seed_count, items(1)]
        end do
        call rh_batch_release(batch)
        call ok(rh_loader_destroy(loader))
        if (.not. place%independent) then
            call MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD)
            call expect(all(counts == [2, 5]), "the seeds of an epoch")
        end if
    end subroutine
end program
