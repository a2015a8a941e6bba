"""Whole programs, for test_jobs.py to launch: jobs.py NAME FOLDER LOGS."""

import atexit
import os
import signal
import sys
import threading
import time

import rankhop


def open_loader():
    world = rankhop.World()
    return world, rankhop.Loader(rankhop.open(sys.argv[2], world), [2], batch_size=1)


def refusal(action):
    try:
        action()
    except RuntimeError as error:
        return error


def leave_in_mid_epoch():
    global batches, batch
    world, loader = open_loader()
    batches = iter(loader)
    batch = next(batches)
    loader.graph.async_lookup("x", [1])
    if os.fork() == 0:
        print(refusal(world.barrier), refusal(rankhop.World), batch.batch_size, sep="; ")
        sys.exit()
    assert os.wait()[1] == 0
    world.barrier()


def close_in_an_exit_handler():
    atexit.register(lambda: world.close())
    world, _ = open_loader()


def raise_on_one_rank():
    world, loader = open_loader()
    with world, loader:
        if world.rank == 1:
            raise ArithmeticError("only here")
        time.sleep(600)


def raise_under_another_hook():
    world = rankhop.World()
    sys.excepthook = sys.__excepthook__
    time.sleep(600 * world.rank)
    raise ArithmeticError("only here")


def raise_in_a_torch_group():
    world = rankhop.World()
    world.init_torch_distributed()
    time.sleep(600 * world.rank)
    raise ArithmeticError("only here")


def close_just_after_reducing():
    import faulthandler

    import torch

    # On one core, Gloo's thread is often still holding the tensor when the world closes.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for _ in range(500):
        faulthandler.dump_traceback_later(60, exit=True)
        with rankhop.World() as world:
            world.init_torch_distributed()
            torch.distributed.all_reduce(torch.tensor(1))


def exit_on_one_rank():
    world, loader = open_loader()
    for _ in loader:
        if world.rank == 1:
            sys.exit(3)


def interrupt_a_wait():
    world = rankhop.World(timeout=0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    time.sleep(600 * world.rank)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    world.barrier()


def survive_a_timeout():
    world = rankhop.World()
    time.sleep(600 * world.rank)
    try:
        world.barrier(0.1)
    except TimeoutError:
        print("active:", world.is_active)


def pretend_a_wrong_launcher():
    os.environ["SLURM_STEP_NUM_TASKS"] = "8"
    rankhop.World()


def end_beside_a_daemon():
    """The world stops the idle loaders first or last, while rank 0's thread waits for rank 1."""
    global loaders
    world, loader = open_loader()
    world.timeout = 30
    loaders = [loader, *(rankhop.Loader(loader.graph, [2], batch_size=1) for _ in range(2))]
    reading = threading.Event()

    def read():
        while True:
            for _ in loaders[1]:
                reading.set()

    threading.Thread(target=read, daemon=True).start()
    reading.wait()
    time.sleep(0.1 * (world.rank == 0))
    print("the end")
    return world


def close_beside_a_daemon():
    end_beside_a_daemon().close()


def start_without_ssh():
    os.environ["PATH"] = sys.argv[3]
    print(rankhop.World().size, "OMPI_MCA_orte_create_session_dirs" in os.environ)


def pretend_torchrun():
    os.environ["WORLD_SIZE"] = "4"
    _, loader = open_loader()
    list(rankhop.Loader(loader.graph, [2], [1], dealing="own"))
    print("with shared seeds", flush=True)
    list(loader)


def work_as_in_a_notebook():
    graphs = [rankhop.from_data({"edge_index": [[0, 1, 1], [1, 0, last]]}) for last in (1, 2)]
    print([graph.num_nodes() for graph in graphs], graphs[0].world is graphs[1].world)
    graphs[0].world.close()
    print(rankhop.from_data({"edge_index": [[0], [4]]}).in_degrees([4]))


def shard():
    import torch.distributed as dist

    dist.init_process_group("gloo")
    graph = rankhop.open(sys.argv[2], rankhop.World(), load="map")
    loader = rankhop.Loader(graph, [2], batch_size=7, shuffle=True, shard=(dist.get_rank(), 2))
    seeds = [None, None]
    dist.all_gather_object(seeds, [int(seed) for batch in loader for seed in batch.input_id])
    assert sorted(seeds[0] + seeds[1]) == list(range(graph.num_nodes()))
    print("each seed came once", flush=True)
    list(rankhop.Loader(graph, [2]))
    dist.destroy_process_group()


def use_mpi4py():
    import mpi4py

    mpi4py.rc.thread_level = "single"
    from mpi4py import MPI

    with rankhop.World(MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank)) as world:
        assert (world.size, world.comm.allreduce(5)) == (1, 5)
        assert len(list(rankhop.Loader(rankhop.open(sys.argv[2], world), [2]))) == 1
    MPI.Get_library_version = lambda: "Another MPI 9"
    print(refusal(rankhop.World))
    MPI.COMM_WORLD.Barrier()


# Each rank has a log of its own: a launcher mixes the ranks' output, and may drop it on an abort.
with open(f"{sys.argv[3]}/{os.getpid()}", "a") as log:
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log.fileno(), stream.fileno())
# Held back, as in a batch job, so that an abort has to flush it.
sys.stdout.reconfigure(line_buffering=False, write_through=False)
globals()[sys.argv[1]]()
