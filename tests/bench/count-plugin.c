/* SPDX-License-Identifier: Apache-2.0 */
/* A qemu-user plugin that prints, at the end, how many instructions a single thread ran. */
#include <inttypes.h>
#include <stdio.h>

/* The part of QEMU's plugin interface, version 1, that is used here. */
struct qemu_plugin_tb;
enum { QEMU_PLUGIN_INLINE_ADD_U64 };
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct qemu_plugin_tb *, int, void *, uint64_t);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv);
int qemu_plugin_version = 1;

static uint64_t instructions;

static void translate(uint64_t plugin, struct qemu_plugin_tb *block)
{
	(void)plugin;
	qemu_plugin_register_vcpu_tb_exec_inline(block, QEMU_PLUGIN_INLINE_ADD_U64, &instructions,
						 qemu_plugin_tb_n_insns(block));
}

static void finish(uint64_t plugin, void *context)
{
	(void)plugin, (void)context;
	fprintf(stderr, "%" PRIu64 "\n", instructions);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	(void)info, (void)argc, (void)argv;
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, translate);
	qemu_plugin_register_atexit_cb(plugin, finish, NULL);
	return 0;
}
