#include "graph/containers.h"

#define FIRST_HEAP_CAPACITY 128

void *
allocator_grow(Allocator *allocator, void *old, size_t kept, size_t size)
{
    void *block = allocator->allocate(allocator->context, size);

    allocator->used += size - kept;
    if (old != NULL)
    {
        memcpy(block, old, kept);
        allocator->free(old);
    }
    return block;
}

static void
sift_up(int64_t *items, int place, int64_t item)
{
    for (; place > 0 && items[(place - 1) / 2] > item; place = (place - 1) / 2)
        items[place] = items[(place - 1) / 2];
    items[place] = item;
}

void
heap_push(Heap *heap, Allocator *allocator, int64_t item)
{
    if (heap->count == heap->capacity)
    {
        heap->capacity = heap->capacity > 0 ? 2 * heap->capacity : FIRST_HEAP_CAPACITY;
        heap->items = allocator_grow(allocator, heap->items, heap->count * sizeof(int64_t),
                                     heap->capacity * sizeof(int64_t));
    }
    sift_up(heap->items, heap->count++, item);
}

/* Sinks the gap to a leaf, which takes no unpredictable branch, and lets the item rise. */
void
heap_replace_top(Heap *heap, int64_t item)
{
    int64_t *items = heap->items;
    int last = heap->count - 1;
    int place = 0;

    for (int child = 1; child <= last; child = 2 * place + 1)
    {
        child += items[child + (child < last)] < items[child];
        items[place] = items[child];
        place = child;
    }
    sift_up(items, place, item);
}

int64_t
heap_pop(Heap *heap)
{
    int64_t top = heap->items[0];

    heap->count--;
    heap_replace_top(heap, heap->items[heap->count]);
    return top;
}

static void
allocate_places(Visits *visits, Allocator *allocator, size_t size)
{
    visits->places = allocator_grow(allocator, NULL, 0, size * sizeof(Visit));
    visits->mask = (uint32_t) (size - 1);
    visits_clear(visits);
}

void
visits_init(Visits *visits, Allocator *allocator, int expected)
{
    allocate_places(visits, allocator, (size_t) 4 << (31 - __builtin_clz((unsigned) expected | 1)));
}

void
visits_clear(Visits *visits)
{
    memset(visits->places, 0, ((size_t) visits->mask + 1) * sizeof(Visit));
    visits->count = 0;
}

void
visits_add(Visits *visits, Allocator *allocator, SlotId id, float distance)
{
    if (visits->count > visits->mask / 2)
    {
        Visits old = *visits;
        size_t size = (size_t) old.mask + 1;

        allocate_places(visits, allocator, 2 * size);
        for (size_t i = 0; i < size; i++)
            if (old.places[i].id != NO_SLOT)
                *visits_place(visits, old.places[i].id) = old.places[i];
        visits->count = old.count;
        allocator->free(old.places);
        allocator->used -= size * sizeof(Visit);
    }
    *visits_place(visits, id) = (Visit){id, distance};
    visits->count++;
}
