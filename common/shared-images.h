/* SPDX-License-Identifier: Apache-2.0 */
/* Stores an image once for all the captures in a directory. Each stays whole on its own. */
#pragma once

#define IMAGE_FOLDER "images"

/*
 * Replaces each image of the capture @capture by a hard link to one with the same name, bytes,
 * owner and mode in a capture within @parent. An image that cannot be shared stays as it is.
 */
void shared_images_link(int parent, int capture);
