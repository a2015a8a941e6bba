! Fetch two rows, and then take an epoch of sampled batches with their features.
!
!     mpifort $(pkg-config --variable=fortran_source rankhop) epoch.f90 -o epoch \
!         $(pkg-config --libs rankhop)
!     mpirun -n 2 ./epoch DIR
program epoch
    use, intrinsic :: iso_fortran_env, only: error_unit, int64, real32, real64
    use mpi_f08
    use rankhop
    implicit none
    type(rh_world) :: world
    type(rh_world_info) :: place
    type(rh_graph) :: graph
    type(rh_attr) :: x
    type(rh_loader) :: loader
    type(rh_batch) :: batch
    real(real64), allocatable :: ends(:, :)
    real(real32), pointer :: rows(:, :)
    integer(int64), pointer :: edge_index(:, :)
    integer(int64) :: step, seeds = 0, edges = 0
    real(real64) :: total = 0
    character(4096) :: path
    integer :: threading

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, threading) ! For prefetching.
    call get_command_argument(1, path)
    call check(rh_world_create(MPI_COMM_WORLD%MPI_VAL, world))
    call check(rh_graph_open(world, path, graph))
    call check(rh_graph_find_attr(graph, "x", x, real_kind=real32))
    place = rh_world_describe(world)

    allocate (ends(x%width, 2))
    call check(rh_lookup(x, [0_rh_id, x%count - 1], ends))
    if (place%rank == 0) print '(a, 2es16.8)', "first and last:", ends(1, 1), ends(x%width, 2)

    call check(rh_loader_create(graph, [10, 5], loader, attrs=[x], seed_set="train", &
                                batch_size=256, shuffle=.true.))
    call check(rh_loader_start(loader, 0))
    do step = 1, rh_loader_steps(loader)
        call check(rh_loader_next(loader, batch))
        call check(rh_batch_get_edges(batch, edge_index))
        call rh_batch_rows(batch, x, rows)
        ! A model would go here. The first rows are the seeds'.
        seeds = seeds + batch%seed_count
        edges = edges + size(edge_index, 1)
        total = total + sum(real(rows(:, :batch%seed_count), real64))
    end do
    call rh_batch_release(batch)
    print '(a, i0, a, i0, a, i0, a, es16.8)', "rank ", place%rank, ": ", seeds, " seeds, ", edges, &
        " edges, sum", total

    call check(rh_world_destroy(world))
    call MPI_Finalize()

contains

    ! Other ranks may be waiting, so a failure ends the whole job.
    subroutine check(status)
        integer, intent(in) :: status
        if (status == RH_OK) return
        write (error_unit, '(a)') rh_last_error()
        call MPI_Abort(MPI_COMM_WORLD, 1)
    end subroutine
end program
