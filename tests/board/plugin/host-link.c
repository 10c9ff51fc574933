/* SPDX-License-Identifier: Apache-2.0 */
#include "host-link.h"

#include "machine.h"

/* guest/board-job waits for this register to read 1. */
#define RESUMED_ADDRESS 0x09f00000
/* lib/machine.sh puts the shared folders on the first two virtio transports. */
enum { VIRTIO_BASE = 0x0a000000, VIRTIO_STRIDE = 0x200, VIRTIO_QUEUE_NOTIFY = 0x50 };

static uint64_t read_flag(void *data, uint64_t offset UNUSED, unsigned size UNUSED)
{
	return data != NULL;
}

static void ignore_write(void *data UNUSED, uint64_t offset UNUSED, uint64_t value UNUSED,
			 unsigned size UNUSED)
{
}

static bool is_serving(void *folder)
{
	const uint16_t *flags_and_index = machine_memory(virtio_queue_get_used_addr(folder, 0), 4);

	return flags_and_index[1] != (uint16_t)virtio_queue_get_last_avail_idx(folder, 0);
}

/* The guest stands still while the host serves it. Its clock would otherwise measure the host. */
static void serve(void *folder, uint64_t offset UNUSED, uint64_t value UNUSED, unsigned size UNUSED)
{
	virtio_queue_notify(folder, 0);
	while (is_serving(folder))
		aio_poll(qemu_get_aio_context(), true);
}

void host_link_install(bool resumed)
{
	static const struct qemu_region_methods flag = { .read = read_flag, .write = ignore_write };
	static const struct qemu_region_methods doorbell = { .read = read_flag, .write = serve };
	static const char *const folders[] = { "/machine/peripheral/host",
					       "/machine/peripheral/job" };

	machine_map(RESUMED_ADDRESS, DEVICE_BYTES, &flag, resumed ? &machine : NULL);
	for (unsigned i = 0; i < 2; i++) {
		void *folder = object_resolve_path(folders[i], NULL);

		if (!folder)
			machine_fail("QEMU has no device %s", folders[i]);
		machine_map(VIRTIO_BASE + i * VIRTIO_STRIDE + VIRTIO_QUEUE_NOTIFY, 4, &doorbell,
			    folder);
	}
}
