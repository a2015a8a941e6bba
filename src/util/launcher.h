/* What mpirun or srun tells a process through its environment. */
#ifndef RH_UTIL_LAUNCHER_H
#define RH_UTIL_LAUNCHER_H

#include <stdlib.h>

/* The variable that holds the number of processes launched, or NULL if none is set. */
static inline const char *rh_i_launcher_variable(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        NULL};
    const char *const *name = names;
    while (*name && !getenv(*name))
        name++;
    return *name;
}

/* That number, or 1 without a launcher. */
static inline long rh_i_launched_ranks(void)
{
    const char *name = rh_i_launcher_variable();
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? strtol(value, NULL, 10) : 1;
}

/* This process's number among them, or 0. */
static inline long rh_i_launched_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"};
    const char *value = NULL;
    for (size_t i = 0; !value && i < sizeof names / sizeof *names; i++)
        value = getenv(names[i]);
    return value ? strtol(value, NULL, 10) : 0;
}

#endif
