/* An array that lasts for one build: in memory while it is small and private, else in a file. */
#ifndef HNSW_BUILD_SCRATCH_H
#define HNSW_BUILD_SCRATCH_H

#include "storage/fileset.h"

typedef struct Scratch
{
    Size item_size;
    FileSet *shared; /* NULL in a build without workers */
    char name[8];
    File file; /* 0 until it is opened */
    MemoryContext context;
    char *memory;
    Size capacity;
} Scratch;

/* The leader creates a shared file, and workers open it when they first need it. */
extern void scratch_init(Scratch *scratch, int number, Size item_size, FileSet *shared);

/* In the leader, this also deletes the items. */
extern void scratch_close(Scratch *scratch);

/* Both check for interrupts. */
extern void scratch_read(Scratch *scratch, uint64 first, Size count, void *items);
extern void scratch_write(Scratch *scratch, uint64 first, Size count, const void *items);

/* Reads or writes a range in order, through a buffer. */
typedef struct Stream
{
    Scratch *scratch;
    uint64 next; /* the item that the next call gives */
    uint64 end;
    char *buffer;
    int capacity;
    int buffered;
    int used;
} Stream;

extern Stream stream_open(Scratch *scratch, uint64 first, uint64 count);

/* Returns NULL at the end.  The item lasts until the next call. */
extern void *stream_read(Stream *stream);

extern void stream_write(Stream *stream, const void *item);

/* Writes what is pending, and frees the buffer. */
extern void stream_close(Stream *stream);

#endif
