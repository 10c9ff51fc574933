/* SPDX-License-Identifier: Apache-2.0 */
/* Stores an image once for all the captures in a directory. Each stays whole on its own. */
#pragma once

#include <stdbool.h>

#define IMAGE_FOLDER "images"

/* Marks a finished @copy as that of this version of the file @source, through its time stamp. */
void shared_images_mark(int copy, int source);
/*
 * Links @name in the capture @capture to the file of that name in a capture within @parent, if one
 * is marked as a copy of @source. That spares reading and writing it.
 */
bool shared_images_reuse(int parent, int capture, const char *name, int source);

/*
 * Replaces each image of the capture @capture by a hard link to one with the same bytes,
 * owner and mode in a capture within @parent. An image that cannot be shared stays as it is.
 */
void shared_images_link(int parent, int capture);
