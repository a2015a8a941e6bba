/* Arrow streams built by hand, from text. */
#ifndef TESTS_INGEST_STREAMS_H
#define TESTS_INGEST_STREAMS_H

#include "ingest/arrow/abi.h"

/* A table such as "id=u=a,b,_ x=+l/f=1;2,_,3;_ c=c>U=p,q,p": for each column its name, its format
 * and its rows. _ is a null, LIST/ITEM is a list, and INDEX>VALUE is a dictionary. The batches have
 * up to batch_rows rows, and every array has an offset. A column named "fails" makes the second
 * batch fail. */
struct ArrowArrayStream make_stream(const char *table, int batch_rows);

/* How many streams, schemas and batches have been handed out and not released. */
extern int unreleased;

#endif
