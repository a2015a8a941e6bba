/* The entry of a program that the wheel holds as a shared object. */
#include <rankhop/base.h>

int main(int argc, char **argv);
RH_API int rankhop_program(int argc, char **argv);

int rankhop_program(int argc, char **argv)
{
    return main(argc, argv);
}
