/* SPDX-License-Identifier: Apache-2.0 */
/*
 * LLVM's C interface gives no text for an encoding that it holds to be unpredictable, though
 * llvm-objdump does. Some of those are sound, such as the "ldtr x0, [x0]" with which Linux reads
 * user memory. So we ask about a stand-in, an encoding that differs only in what LLVM objects to.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Gives @opcode itself if there is none. */
uint32_t a64_stand_in(uint32_t opcode);
/* Turns LLVM's text of the stand-in into that of @opcode. */
void a64_restore_registers(uint32_t opcode, char *text, size_t room);
