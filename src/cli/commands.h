/* The commands of rankhop. Each takes the words from its own name on, and gives an exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

int cli_generate(int argc, char **argv);
int cli_partition(int argc, char **argv);
int cli_update(int argc, char **argv);
int cli_info(int argc, char **argv);
int cli_verify(int argc, char **argv);
int cli_lookup(int argc, char **argv);
int cli_sample(int argc, char **argv);
int cli_serve(int argc, char **argv);

#endif
