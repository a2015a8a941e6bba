!> rankhop for Fortran 2018: worlds, graphs, lookups and loaders. Compile this file with your program.
!> Each function returns the status of its namesake in C, and is collective if that is. Ids, and
!> positions in a batch, count from 0. A row is a column of a Fortran array: rows(width, count).
module rankhop
    use, intrinsic :: iso_c_binding
    implicit none
    private

    integer, parameter, public :: RH_OK = 0, rh_id = c_int64_t
    integer(c_int), parameter :: RH_ERR_ARGUMENT = 1, RH_EDGE = 1, RH_LOAD_MAP = 1
    integer(c_int), parameter :: RH_INT32 = 4, RH_INT64 = 5, RH_FLOAT32 = 12, RH_FLOAT64 = 13
    real(c_double), parameter :: RH_DEFAULT_TIMEOUT = -1

    ! These mirror the C structs as far as release 1.0 had them. Later fields take their defaults.
    type, bind(c) :: world_options
        integer(c_size_t) :: struct_size
        type(c_ptr) :: group
        real(c_double) :: timeout, open_timeout, call_timeout
        integer(c_size_t) :: round_bytes
        type(c_funptr) :: log, interrupted
        type(c_ptr) :: user
        integer(c_int) :: role, storage_ranks, serving_threads, max_in_flight
    end type
    type, bind(c) :: graph_options
        integer(c_size_t) :: struct_size
        integer(c_int) :: load, share
        logical(c_bool) :: replicate_structure, reserved(7)
    end type
    type, bind(c) :: sampler_options
        integer(c_size_t) :: struct_size
        type(c_ptr) :: fanout
        integer(c_size_t) :: hops
        type(c_ptr) :: type_fanouts
        integer(c_size_t) :: type_fanout_count
        type(c_ptr) :: attrs
        integer(c_size_t) :: attr_count
        type(c_ptr) :: seed_type, weight_attr, mask_attr, time_attr, time_window
        type(c_ptr) :: negative_weight_attr, reverse_type
        real(c_double) :: negative_ratio
        integer(c_size_t) :: max_batch_bytes
        integer(c_int) :: seed_kind, subgraph, temporal, window_dtype, negatives, threads
        logical(c_bool) :: replace, disjoint, strict_time, strict_negatives, exclude_targets
        logical(c_bool) :: reserved(3)
    end type
    type, bind(c) :: seed_list
        integer(c_size_t) :: struct_size, count
        type(c_ptr) :: ids, targets, times, labels
        integer(c_size_t) :: label_width
        integer(c_int) :: time_dtype, label_dtype
    end type
    type, bind(c) :: loader_options
        integer(c_size_t) :: struct_size
        type(c_ptr) :: sampler, seeds, seed_set, seed_time_attr, seed_label_attr
        integer(c_size_t) :: batch_size, cache_bytes
        integer(c_int64_t) :: random_seed
        integer(c_int) :: dealing, prefetch
        logical(c_bool) :: shuffle, drop_last, solo, reserved(5)
    end type
    type, bind(c) :: type_info
        type(c_ptr) :: name
        integer(c_int) :: kind, index
        integer(c_int64_t) :: count
    end type
    type, bind(c) :: attr_info
        type(c_ptr) :: name, type
        integer(c_int) :: dtype, ndim
        type(c_ptr) :: shape
        integer(c_size_t) :: row_bytes
    end type
    type, bind(c) :: batch_info
        integer(c_int64_t) :: key, step, number, seed_count
    end type
    ! The start of rh_batch_nodes and of rh_batch_edges.
    type, bind(c) :: batch_items
        integer(c_int64_t) :: count
        type(c_ptr) :: values
    end type

    type, bind(c), public :: rh_world_info
        integer(c_int) :: role, rank, size, global_rank, global_size, local_rank, local_size
        integer(c_int) :: storage_ranks, compute_ranks, storage_hosts, compute_hosts
        logical(c_bool) :: independent
    end type
    type, bind(c), public :: rh_position
        integer(c_int64_t) :: epoch, batches, layout
    end type

    type, public :: rh_world
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, public :: rh_graph
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, public :: rh_attr
        type(c_ptr) :: handle = c_null_ptr
        integer(rh_id) :: count = 0 !< Its rows.
        integer :: width = 0 !< The values in each.
        type(c_ptr), private :: world = c_null_ptr
    end type
    type, public :: rh_loader
        type(c_ptr) :: handle = c_null_ptr
        type(c_ptr), allocatable, private :: attrs(:)
    end type
    type, public :: rh_batch
        type(c_ptr) :: handle = c_null_ptr
        integer(c_int64_t) :: seed_count = 0
        type(c_ptr), allocatable, private :: attrs(:)
    end type

    public :: rh_last_error, rh_world_create, rh_world_destroy, rh_world_describe, rh_world_barrier
    public :: rh_world_serve, rh_graph_open, rh_graph_close, rh_graph_find_attr, rh_lookup
    public :: rh_loader_create, rh_loader_destroy, rh_loader_steps, rh_loader_start, rh_loader_next
    public :: rh_loader_position, rh_loader_resume
    public :: rh_batch_get_nodes, rh_batch_get_edges, rh_batch_rows, rh_batch_release

    !> Fetch rows into an array of attr%width x size(ids) values. Real rows are converted to its kind.
    interface rh_lookup
        module procedure lookup_real32, lookup_real64, lookup_int32, lookup_int64
    end interface
    !> Point at a batch's rows of one of the loader's attributes. The pointer is null if the batch
    !> has no such attribute, or has it in another type.
    interface rh_batch_rows
        module procedure rows_real32, rows_real64, rows_int32, rows_int64
    end interface

    ! Each is spelled out, since gfortran 12 loses the value attribute of a shared interface.
    interface
        subroutine c_world_options_init(options, size) bind(c, name="rh_world_options_init")
            import
            type(*) :: options
            integer(c_size_t), value :: size
        end subroutine
        subroutine c_graph_options_init(options, size) bind(c, name="rh_graph_options_init")
            import
            type(*) :: options
            integer(c_size_t), value :: size
        end subroutine
        subroutine c_sampler_options_init(options, size) bind(c, name="rh_sampler_options_init")
            import
            type(*) :: options
            integer(c_size_t), value :: size
        end subroutine
        subroutine c_loader_options_init(options, size) bind(c, name="rh_loader_options_init")
            import
            type(*) :: options
            integer(c_size_t), value :: size
        end subroutine
        subroutine c_seeds_init(options, size) bind(c, name="rh_seeds_init")
            import
            type(*) :: options
            integer(c_size_t), value :: size
        end subroutine
        integer(c_int) function c_world_destroy(handle) bind(c, name="rh_world_destroy")
            import
            type(c_ptr) :: handle
        end function
        integer(c_int) function c_graph_close(handle) bind(c, name="rh_graph_close")
            import
            type(c_ptr) :: handle
        end function
        integer(c_int) function c_loader_destroy(handle) bind(c, name="rh_loader_destroy")
            import
            type(c_ptr) :: handle
        end function
        type(c_ptr) function c_world_describe(handle) bind(c, name="rh_world_describe")
            import
            type(c_ptr), value :: handle
        end function
        type(c_ptr) function c_graph_world(handle) bind(c, name="rh_graph_world")
            import
            type(c_ptr), value :: handle
        end function
        type(c_ptr) function c_attr_describe(handle) bind(c, name="rh_attr_describe")
            import
            type(c_ptr), value :: handle
        end function
        type(c_ptr) function c_batch_describe(handle) bind(c, name="rh_batch_describe")
            import
            type(c_ptr), value :: handle
        end function
        integer(c_int) function c_graph_find_attr(handle, argument, out) &
            bind(c, name="rh_graph_find_attr")
            import
            type(c_ptr), value :: handle, argument
            type(c_ptr) :: out
        end function
        integer(c_int) function c_loader_create(handle, argument, out) &
            bind(c, name="rh_loader_create")
            import
            type(c_ptr), value :: handle, argument
            type(c_ptr) :: out
        end function
        integer(c_int) function c_batch_get_nodes(handle, argument, out) &
            bind(c, name="rh_batch_get_nodes")
            import
            type(c_ptr), value :: handle, argument
            type(c_ptr) :: out
        end function
        integer(c_int) function c_batch_get_edges(handle, argument, out) &
            bind(c, name="rh_batch_get_edges")
            import
            type(c_ptr), value :: handle, argument
            type(c_ptr) :: out
        end function
        type(c_ptr) function c_last_error() bind(c, name="rh_last_error")
            import
        end function
        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
        integer(c_size_t) function c_dtype_size(dtype) bind(c, name="rh_dtype_size")
            import
            integer(c_int), value :: dtype
        end function
        integer(c_int) function c_world_create(comm, options, out) &
            bind(c, name="rh_world_create_fortran")
            import
            integer(c_int), value :: comm
            type(world_options) :: options
            type(c_ptr) :: out
        end function
        integer(c_int) function c_world_barrier(world, seconds) bind(c, name="rh_world_barrier")
            import
            type(c_ptr), value :: world
            real(c_double), value :: seconds
        end function
        integer(c_int) function c_world_serve(world) bind(c, name="rh_world_serve")
            import
            type(c_ptr), value :: world
        end function
        integer(c_int) function c_world_refuse(world, status, message) bind(c, name="rh_world_refuse")
            import
            type(c_ptr), value :: world
            integer(c_int), value :: status
            character(kind=c_char) :: message(*)
        end function
        integer(c_int) function c_graph_open(world, path, options, out) bind(c, name="rh_graph_open")
            import
            type(c_ptr), value :: world
            character(kind=c_char) :: path(*)
            type(graph_options) :: options
            type(c_ptr) :: out
        end function
        integer(c_int) function c_attr_as(attr, dtype, out) bind(c, name="rh_attr_as")
            import
            type(c_ptr), value :: attr
            integer(c_int), value :: dtype
            type(c_ptr) :: out
        end function
        integer(c_int) function c_lookup(attr, ids, count, rows) bind(c, name="rh_lookup")
            import
            type(c_ptr), value :: attr, rows
            integer(rh_id) :: ids(*)
            integer(c_size_t), value :: count
        end function
        integer(c_int64_t) function c_loader_steps(loader) bind(c, name="rh_loader_steps")
            import
            type(c_ptr), value :: loader
        end function
        integer(c_int) function c_loader_start(loader, epoch, step) bind(c, name="rh_loader_start")
            import
            type(c_ptr), value :: loader
            integer(c_int64_t), value :: epoch, step
        end function
        integer(c_int) function c_loader_next(loader, out) bind(c, name="rh_loader_next")
            import
            type(c_ptr), value :: loader
            type(c_ptr) :: out
        end function
        type(rh_position) function c_loader_position(loader) bind(c, name="rh_loader_position")
            import
            type(c_ptr), value :: loader
        end function
        integer(c_int) function c_loader_resume(loader, position) bind(c, name="rh_loader_resume")
            import
            type(c_ptr), value :: loader
            type(rh_position), intent(in) :: position
        end function
        type(c_ptr) function c_batch_rows(batch, index) bind(c, name="rh_batch_rows")
            import
            type(c_ptr), value :: batch
            integer(c_size_t), value :: index
        end function
        subroutine c_batch_release(batch) bind(c, name="rh_batch_release")
            import
            type(c_ptr) :: batch
        end subroutine
    end interface

contains

    !> A C string that lasts as long as kept, or NULL if text is absent.
    type(c_ptr) function c_text(text, kept)
        character(*), intent(in), optional :: text
        character(:, c_char), allocatable, target, intent(out) :: kept
        c_text = c_null_ptr
        if (.not. present(text)) return
        kept = trim(text)//c_null_char
        c_text = c_loc(kept)
    end function

    function rh_last_error() result(message)
        character(:), allocatable :: message
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
        message = transfer(letters, repeat(" ", size(letters)))
    end function

    !> comm is an integer handle; with mpi_f08, that is comm%MPI_VAL.
    integer function rh_world_create(comm, world, storage_ranks, timeout)
        integer, intent(in) :: comm
        type(rh_world), intent(out) :: world
        integer, intent(in), optional :: storage_ranks
        real(c_double), intent(in), optional :: timeout
        type(world_options) :: options
        call c_world_options_init(options, c_sizeof(options))
        if (present(storage_ranks)) options%storage_ranks = storage_ranks
        if (present(timeout)) options%timeout = timeout
        rh_world_create = c_world_create(comm, options, world%handle)
    end function

    integer function rh_world_destroy(world)
        type(rh_world), intent(inout) :: world
        rh_world_destroy = c_world_destroy(world%handle)
    end function

    type(rh_world_info) function rh_world_describe(world)
        type(rh_world), intent(in) :: world
        type(rh_world_info), pointer :: info
        call c_f_pointer(c_world_describe(world%handle), info)
        rh_world_describe = info
    end function

    integer function rh_world_barrier(world)
        type(rh_world), intent(in) :: world
        rh_world_barrier = c_world_barrier(world%handle, RH_DEFAULT_TIMEOUT)
    end function

    integer function rh_world_serve(world)
        type(rh_world), intent(in) :: world
        rh_world_serve = c_world_serve(world%handle)
    end function

    !> With map, the parts are mapped and not read.
    integer function rh_graph_open(world, path, graph, map)
        type(rh_world), intent(in) :: world
        character(*), intent(in) :: path
        type(rh_graph), intent(out) :: graph
        logical, intent(in), optional :: map
        type(graph_options) :: options
        call c_graph_options_init(options, c_sizeof(options))
        if (present(map)) options%load = merge(RH_LOAD_MAP, options%load, map)
        rh_graph_open = c_graph_open(world%handle, trim(path)//c_null_char, options, graph%handle)
    end function

    integer function rh_graph_close(graph)
        type(rh_graph), intent(inout) :: graph
        rh_graph_close = c_graph_close(graph%handle)
    end function

    subroutine describe(attr, info, owner)
        type(rh_attr), intent(in) :: attr
        type(attr_info), pointer, intent(out) :: info
        type(type_info), pointer, intent(out) :: owner
        call c_f_pointer(c_attr_describe(attr%handle), info)
        call c_f_pointer(info%type, owner)
    end subroutine

    !> An attribute by NAME or TYPE.NAME. With real_kind, batches deliver it as reals of that kind.
    integer function rh_graph_find_attr(graph, name, attr, real_kind) result(status)
        type(rh_graph), intent(in) :: graph
        character(*), intent(in) :: name
        type(rh_attr), intent(out) :: attr
        integer, intent(in), optional :: real_kind
        character(:, c_char), allocatable, target :: text
        type(attr_info), pointer :: info
        type(type_info), pointer :: owner
        integer(c_int) :: dtype
        status = c_graph_find_attr(graph%handle, c_text(name, text), attr%handle)
        if (status == RH_OK .and. present(real_kind)) then
            dtype = merge(RH_FLOAT32, merge(RH_FLOAT64, 0, real_kind == c_double), real_kind == c_float)
            status = c_attr_as((attr%handle), dtype, attr%handle)
        end if
        if (status /= RH_OK) return
        call describe(attr, info, owner)
        attr%count = owner%count
        attr%width = int(info%row_bytes/c_dtype_size(info%dtype))
        attr%world = c_graph_world(graph%handle)
    end function

    integer function lookup(attr, ids, dtype, rows) result(status)
        type(rh_attr), intent(in) :: attr
        integer(rh_id), intent(in) :: ids(:)
        integer(c_int), intent(in) :: dtype
        type(*), dimension(..), contiguous, target, intent(inout) :: rows
        type(attr_info), pointer :: info
        type(type_info), pointer :: owner
        type(rh_world_info) :: place
        type(c_ptr) :: view, address
        logical :: fits
        call describe(attr, info, owner)
        view = attr%handle
        address = c_null_ptr
        status = RH_OK
        if (info%dtype /= dtype) status = c_attr_as(attr%handle, dtype, view)
        fits = size(rows, kind=rh_id) == attr%width*size(ids, kind=rh_id)
        if (fits .and. size(rows, kind=rh_id) > 0) address = c_loc(rows)
        place = rh_world_describe(rh_world(attr%world))
        if (status /= RH_OK) then
            if (.not. place%independent) &
                status = c_world_refuse(attr%world, status, rh_last_error()//c_null_char)
        else if (fits .or. place%independent) then ! C refuses the null rows of a wrong size.
            status = c_lookup(view, ids, size(ids, kind=c_size_t), address)
        else
            status = c_world_refuse(attr%world, RH_ERR_ARGUMENT, &
                                    "rows must hold attr%width values for each id"//c_null_char)
        end if
    end function

    integer function lookup_real32(attr, ids, rows)
        type(rh_attr), intent(in) :: attr
        integer(rh_id), intent(in) :: ids(:)
        real(c_float), dimension(..), contiguous, intent(inout) :: rows
        lookup_real32 = lookup(attr, ids, RH_FLOAT32, rows)
    end function

    integer function lookup_real64(attr, ids, rows)
        type(rh_attr), intent(in) :: attr
        integer(rh_id), intent(in) :: ids(:)
        real(c_double), dimension(..), contiguous, intent(inout) :: rows
        lookup_real64 = lookup(attr, ids, RH_FLOAT64, rows)
    end function

    integer function lookup_int32(attr, ids, rows)
        type(rh_attr), intent(in) :: attr
        integer(rh_id), intent(in) :: ids(:)
        integer(c_int32_t), dimension(..), contiguous, intent(inout) :: rows
        lookup_int32 = lookup(attr, ids, RH_INT32, rows)
    end function

    integer function lookup_int64(attr, ids, rows)
        type(rh_attr), intent(in) :: attr
        integer(rh_id), intent(in) :: ids(:)
        integer(c_int64_t), dimension(..), contiguous, intent(inout) :: rows
        lookup_int64 = lookup(attr, ids, RH_INT64, rows)
    end function

    !> A loader of node seeds: those of seed_set, or seeds, or else all. The arguments are the fields
    !> of rh_loader_options and rh_sampler_options.
    integer function rh_loader_create(graph, fanout, loader, attrs, seed_set, seeds, seed_type, &
                                      batch_size, shuffle, drop_last, random_seed, prefetch)
        type(rh_graph), intent(in) :: graph
        integer, intent(in) :: fanout(:)
        type(rh_loader), target, intent(out) :: loader
        type(rh_attr), intent(in), optional :: attrs(:)
        character(*), intent(in), optional :: seed_set, seed_type
        integer(rh_id), intent(in), optional :: seeds(:)
        integer, intent(in), optional :: batch_size, random_seed, prefetch
        logical, intent(in), optional :: shuffle, drop_last
        integer(c_int64_t), allocatable, target :: counts(:), ids(:)
        character(:, c_char), allocatable, target :: set_text, type_text
        type(sampler_options), target :: sampler
        type(seed_list), target :: list
        type(loader_options), target :: options

        ! Each list ends in a spare element, since C cannot point at an empty one.
        allocate (counts, source=int([fanout, 0], c_int64_t))
        loader%attrs = [c_null_ptr]
        if (present(attrs)) loader%attrs = [attrs%handle, c_null_ptr]
        call c_sampler_options_init(sampler, c_sizeof(sampler))
        sampler%fanout = c_loc(counts)
        sampler%hops = size(fanout)
        sampler%attrs = c_loc(loader%attrs)
        sampler%attr_count = size(loader%attrs) - 1
        sampler%seed_type = c_text(seed_type, type_text)

        call c_loader_options_init(options, c_sizeof(options))
        options%sampler = c_loc(sampler)
        options%seed_set = c_text(seed_set, set_text)
        if (present(seeds)) then
            allocate (ids, source=[seeds, 0_rh_id])
            call c_seeds_init(list, c_sizeof(list))
            list%ids = c_loc(ids)
            list%count = size(seeds, kind=c_size_t)
            options%seeds = c_loc(list)
        end if
        if (present(batch_size)) options%batch_size = max(batch_size, 0)
        if (present(shuffle)) options%shuffle = shuffle
        if (present(drop_last)) options%drop_last = drop_last
        if (present(random_seed)) options%random_seed = random_seed
        if (present(prefetch)) options%prefetch = prefetch
        rh_loader_create = c_loader_create(graph%handle, c_loc(options), loader%handle)
    end function

    integer function rh_loader_destroy(loader)
        type(rh_loader), intent(inout) :: loader
        rh_loader_destroy = c_loader_destroy(loader%handle)
    end function

    integer(c_int64_t) function rh_loader_steps(loader)
        type(rh_loader), intent(in) :: loader
        rh_loader_steps = c_loader_steps(loader%handle)
    end function

    integer function rh_loader_start(loader, epoch)
        type(rh_loader), intent(in) :: loader
        integer, intent(in) :: epoch
        rh_loader_start = c_loader_start(loader%handle, int(epoch, c_int64_t), 0_c_int64_t)
    end function

    !> Release the batch if it holds one, and take the next. At the epoch's end its handle is null.
    integer function rh_loader_next(loader, batch) result(status)
        type(rh_loader), intent(in) :: loader
        type(rh_batch), intent(inout) :: batch
        type(batch_info), pointer :: info
        call rh_batch_release(batch)
        status = c_loader_next(loader%handle, batch%handle)
        if (.not. c_associated(batch%handle)) return
        call c_f_pointer(c_batch_describe(batch%handle), info)
        batch%seed_count = info%seed_count
        batch%attrs = loader%attrs
    end function

    type(rh_position) function rh_loader_position(loader)
        type(rh_loader), intent(in) :: loader
        rh_loader_position = c_loader_position(loader%handle)
    end function

    integer function rh_loader_resume(loader, position)
        type(rh_loader), intent(in) :: loader
        type(rh_position), intent(in) :: position
        rh_loader_resume = c_loader_resume(loader%handle, position)
    end function

    !> Point at the ids of a batch's nodes, of which the seeds come first.
    integer function rh_batch_get_nodes(batch, n_id, node_type) result(status)
        type(rh_batch), intent(in) :: batch
        integer(rh_id), pointer, intent(out) :: n_id(:)
        character(*), intent(in), optional :: node_type
        character(:, c_char), allocatable, target :: text
        type(batch_items), pointer :: nodes
        type(c_ptr) :: found
        nullify (n_id)
        status = c_batch_get_nodes(batch%handle, c_text(node_type, text), found)
        if (status /= RH_OK) return
        call c_f_pointer(found, nodes)
        call c_f_pointer(merge(nodes%values, found, nodes%count > 0), n_id, [nodes%count])
    end function

    !> Point at a batch's edges: edge_index(:, 1) has the sources, and edge_index(:, 2) the targets.
    integer function rh_batch_get_edges(batch, edge_index, edge_type) result(status)
        type(rh_batch), intent(in) :: batch
        integer(c_int64_t), pointer, intent(out) :: edge_index(:, :)
        character(*), intent(in), optional :: edge_type
        character(:, c_char), allocatable, target :: text
        type(batch_items), pointer :: edges
        type(c_ptr) :: found
        nullify (edge_index)
        status = c_batch_get_edges(batch%handle, c_text(edge_type, text), found)
        if (status /= RH_OK) return
        call c_f_pointer(found, edges)
        call c_f_pointer(merge(edges%values, found, edges%count > 0), edge_index, &
                         [edges%count, 2_c_int64_t])
    end function

    !> Whether a batch has an attribute in that type, and where and in what shape.
    logical function find_rows(batch, attr, dtype, address, extents)
        type(rh_batch), intent(in) :: batch
        type(rh_attr), intent(in) :: attr
        integer(c_int), intent(in) :: dtype
        type(c_ptr), intent(out) :: address
        integer(c_int64_t), intent(out) :: extents(2)
        type(attr_info), pointer :: info
        type(type_info), pointer :: owner
        type(batch_items), pointer :: items
        integer :: i
        find_rows = .false.
        call describe(attr, info, owner)
        if (.not. c_associated(batch%handle) .or. info%dtype /= dtype) return
        do i = 1, size(batch%attrs)
            if (.not. c_associated(batch%attrs(i), attr%handle)) cycle
            if (owner%kind == RH_EDGE) then
                find_rows = c_batch_get_edges(batch%handle, owner%name, address) == RH_OK
            else
                find_rows = c_batch_get_nodes(batch%handle, owner%name, address) == RH_OK
            end if
            if (.not. find_rows) return
            call c_f_pointer(address, items)
            extents = [int(attr%width, c_int64_t), items%count]
            if (product(extents) > 0) address = c_batch_rows(batch%handle, int(i - 1, c_size_t))
            return
        end do
    end function

    subroutine rows_real32(batch, attr, rows)
        type(rh_batch), intent(in) :: batch
        type(rh_attr), intent(in) :: attr
        real(c_float), pointer, intent(out) :: rows(:, :)
        type(c_ptr) :: address
        integer(c_int64_t) :: extents(2)
        nullify (rows)
        if (find_rows(batch, attr, RH_FLOAT32, address, extents)) call c_f_pointer(address, rows, extents)
    end subroutine

    subroutine rows_real64(batch, attr, rows)
        type(rh_batch), intent(in) :: batch
        type(rh_attr), intent(in) :: attr
        real(c_double), pointer, intent(out) :: rows(:, :)
        type(c_ptr) :: address
        integer(c_int64_t) :: extents(2)
        nullify (rows)
        if (find_rows(batch, attr, RH_FLOAT64, address, extents)) call c_f_pointer(address, rows, extents)
    end subroutine

    subroutine rows_int32(batch, attr, rows)
        type(rh_batch), intent(in) :: batch
        type(rh_attr), intent(in) :: attr
        integer(c_int32_t), pointer, intent(out) :: rows(:, :)
        type(c_ptr) :: address
        integer(c_int64_t) :: extents(2)
        nullify (rows)
        if (find_rows(batch, attr, RH_INT32, address, extents)) call c_f_pointer(address, rows, extents)
    end subroutine

    subroutine rows_int64(batch, attr, rows)
        type(rh_batch), intent(in) :: batch
        type(rh_attr), intent(in) :: attr
        integer(c_int64_t), pointer, intent(out) :: rows(:, :)
        type(c_ptr) :: address
        integer(c_int64_t) :: extents(2)
        nullify (rows)
        if (find_rows(batch, attr, RH_INT64, address, extents)) call c_f_pointer(address, rows, extents)
    end subroutine

    subroutine rh_batch_release(batch)
        type(rh_batch), intent(inout) :: batch
        call c_batch_release(batch%handle)
        batch%seed_count = 0
    end subroutine
end module
