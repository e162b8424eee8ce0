/* Chooses the centres of a group's children, and finds the nearest of them to an entry. */
#ifndef HNSW_BUILD_CENTRES_H
#define HNSW_BUILD_CENTRES_H

#include "build/points.h"

#define CLASSIFY_ENTRIES 64

typedef struct Classifier
{
    Build *build;
    Panel *panel;
    GraphNode *node;
    char *rooms;

    /* About the entries last classified. */
    Point points[CLASSIFY_ENTRIES];
    int nearest[CLASSIFY_ENTRIES];
    float distances[CLASSIFY_ENTRIES];
} Classifier;

extern Classifier *classifier_new(Build *build);

/* Finds the nearest of the panel's centres to each of up to CLASSIFY_ENTRIES entries. */
extern void centres_classify(Classifier *classifier, const Entry *entries, int count, int centres);

/* Writes the centres of the group's children to CENTRES. */
extern void centres_choose(Classifier *classifier, const EntryGroup *group);

#endif
