#include "postgres.h"

#include <fcntl.h>

#include "access/parallel.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/wait_event.h"

#include "build/scratch.h"

#define MAX_IN_MEMORY ((Size) 512 * 1024)
#define MAX_TRANSFER ((Size) 1024 * 1024)
#define STREAM_BYTES 16384

void
scratch_init(Scratch *scratch, int number, Size item_size, FileSet *shared)
{
    *scratch = (Scratch){.item_size = item_size, .shared = shared, .context = CurrentMemoryContext};
    snprintf(scratch->name, sizeof(scratch->name), "%d", number);
    if (shared != NULL && !IsParallelWorker())
        scratch->file = FileSetCreate(shared, scratch->name);
}

static void
free_memory(Scratch *scratch)
{
    if (scratch->memory != NULL)
        pfree(scratch->memory);
    scratch->memory = NULL;
    scratch->capacity = 0;
}

void
scratch_close(Scratch *scratch)
{
    free_memory(scratch);
    if (scratch->file <= 0)
        return;
    FileClose(scratch->file);
    scratch->file = 0;
    if (scratch->shared != NULL && !IsParallelWorker())
        FileSetDelete(scratch->shared, scratch->name, true);
}

static bool
is_in_file(Scratch *scratch)
{
    if (scratch->shared != NULL && scratch->file == 0)
        scratch->file = FileSetOpen(scratch->shared, scratch->name, O_RDWR);
    if (scratch->file < 0)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not open a temporary file of the index build: %m"));
    return scratch->file > 0;
}

static void
transfer(File file, bool writing, char *bytes, Size size, uint64 offset)
{
    while (size > 0)
    {
        int wanted = (int) Min(size, MAX_TRANSFER);

        CHECK_FOR_INTERRUPTS();
        errno = 0;

        ssize_t done =
            writing ? FileWrite(file, bytes, wanted, (off_t) offset, WAIT_EVENT_BUFFILE_WRITE)
                    : FileRead(file, bytes, wanted, (off_t) offset, WAIT_EVENT_BUFFILE_READ);

        if (done <= 0)
        {
            errno = errno != 0 ? errno : EIO;
            ereport(ERROR, errcode_for_file_access(),
                    writing ? errmsg("could not write to file \"%s\": %m", FilePathName(file))
                            : errmsg("could not read file \"%s\": %m", FilePathName(file)));
        }
        bytes += done;
        offset += done;
        size -= done;
    }
}

void
scratch_read(Scratch *scratch, uint64 first, Size count, void *items)
{
    CHECK_FOR_INTERRUPTS();
    if (is_in_file(scratch))
        transfer(scratch->file, false, items, count * scratch->item_size,
                 first * scratch->item_size);
    else if (count > 0)
        memcpy(items, scratch->memory + first * scratch->item_size, count * scratch->item_size);
}

static void
make_room(Scratch *scratch, uint64 size)
{
    if (size > MAX_IN_MEMORY)
    {
        PrepareTempTablespaces();
        scratch->file = OpenTemporaryFile(false);
        transfer(scratch->file, true, scratch->memory, scratch->capacity, 0);
        free_memory(scratch);
        return;
    }

    Size capacity = Min(Max(size, 2 * scratch->capacity), MAX_IN_MEMORY);
    char *memory = MemoryContextAllocZero(scratch->context, capacity);

    if (scratch->memory != NULL)
        memcpy(memory, scratch->memory, scratch->capacity);
    free_memory(scratch);
    scratch->memory = memory;
    scratch->capacity = capacity;
}

void
scratch_write(Scratch *scratch, uint64 first, Size count, const void *items)
{
    uint64 offset = first * scratch->item_size;
    Size size = count * scratch->item_size;

    CHECK_FOR_INTERRUPTS();
    if (size == 0)
        return;
    if (!is_in_file(scratch) && offset + size > scratch->capacity)
        make_room(scratch, offset + size);
    if (scratch->memory == NULL)
        transfer(scratch->file, true, (char *) items, size, offset);
    else
        memcpy(scratch->memory + offset, items, size);
}

Stream
stream_open(Scratch *scratch, uint64 first, uint64 count)
{
    int capacity = (int) Min(count, STREAM_BYTES / scratch->item_size + 1);

    return (Stream){
        .scratch = scratch,
        .next = first,
        .end = first + count,
        .buffer = palloc(capacity * scratch->item_size),
        .capacity = capacity,
    };
}

void *
stream_read(Stream *stream)
{
    if (stream->next == stream->end)
        return NULL;
    if (stream->used == stream->buffered)
    {
        stream->used = 0;
        stream->buffered = (int) Min((uint64) stream->capacity, stream->end - stream->next);
        scratch_read(stream->scratch, stream->next, stream->buffered, stream->buffer);
    }
    stream->next++;
    return stream->buffer + stream->used++ * stream->scratch->item_size;
}

static void
flush(Stream *stream)
{
    scratch_write(stream->scratch, stream->next - stream->used, stream->used, stream->buffer);
    stream->used = 0;
}

void
stream_write(Stream *stream, const void *item)
{
    Size size = stream->scratch->item_size;

    Assert(stream->next < stream->end);
    memcpy(stream->buffer + stream->used++ * size, item, size);
    stream->next++;
    if (stream->used == stream->capacity)
        flush(stream);
}

void
stream_close(Stream *stream)
{
    if (stream->buffered == 0)
        flush(stream);
    pfree(stream->buffer);
}
