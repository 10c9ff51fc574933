/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/service/bus.h"

#include <systemd/sd-bus.h>

#include "common/util/text.h"
#include "daemon/service/bus-names.h"
#include "daemon/service/log.h"
#include "decoder/output/escape.h"

#define RECONNECT_DELAY (5 * SECOND)
/* So that every caller who is already queued shares the next capture. */
#define AHEAD_OF_SAVING (SD_EVENT_PRIORITY_NORMAL - 1)

/* A call whose answer waits for a capture to be written. */
struct caller {
	sd_bus_message *call;
	uint64_t incident;
};

struct bus {
	struct recorder *recorder;
	sd_bus *connection; /* or NULL */
	sd_event_source *reconnect_timer;
	ARRAY(struct caller) callers; /* in the order of their incidents */
};

/* The bus hangs up on a sender of anything but UTF-8. */
static int append_text(sd_bus_message *message, const char *text)
{
	cleanup_free char *safe = text_escape(text ?: "");

	return safe ? sd_bus_message_append(message, "s", safe) : -ENOMEM;
}

static int reply(sd_bus_message *call, const struct cst_error *error)
{
	cleanup_free char *text = error ? error_to_text(error) : NULL;
	cleanup_free char *safe = text_escape(text ?: "");

	if (!error)
		return sd_bus_reply_method_return(call, "");
	return sd_bus_reply_method_errorf(call, BUS_ERROR_FAILED, "%s", safe ?: "out of memory");
}

#define METHOD(name)                                                                               \
	static int name(sd_bus_message *call, void *context, UNUSED sd_bus_error *failure)

static struct recorder *recorder_of(void *context)
{
	return ((struct bus *)context)->recorder;
}

METHOD(call_start)
{
	cleanup_error struct cst_error *error = NULL;

	recorder_start(recorder_of(context), &error);
	return reply(call, error);
}

METHOD(call_stop)
{
	cleanup_error struct cst_error *error = NULL;

	recorder_stop(recorder_of(context), "the hardware is free until `cstrace ctl start`",
		      &error);
	return reply(call, error);
}

METHOD(call_reload)
{
	cleanup_error struct cst_error *error = NULL;

	recorder_reload(recorder_of(context), &error);
	return reply(call, error);
}

/* There must be room in the list. */
static int await_latest_incident(struct bus *bus, sd_bus_message *call)
{
	bus->callers.items[bus->callers.count++] =
		(struct caller){ sd_bus_message_ref(call), bus->recorder->incidents };
	return 1;
}

METHOD(call_snapshot)
{
	struct bus *bus = context;
	struct recorder *recorder = bus->recorder;

	if (!recorder->session)
		return sd_bus_error_setf(failure, BUS_ERROR_NOT_RECORDING, "cstraced is %s: %s",
					 recorder_state_name(recorder), recorder->status ?: "");
	if (!array_reserve(&bus->callers, 1))
		return -ENOMEM;
	recorder_fire(recorder, &(struct trigger){ .kind = TRIGGER_MANUAL, .time_ns = now_ns() });
	return await_latest_incident(bus, call);
}

static int append_capture(sd_bus_message *answer, const struct archive *archive,
			  const struct archive_entry *entry)
{
	cleanup_free char *path = text_format("%s/%s", archive->path, entry->name);
	cleanup_free char *cause = archive_property(archive, entry->name, "cause");
	cleanup_free char *safe_path = path ? text_escape(path) : NULL;
	cleanup_free char *safe_cause = text_escape(cause ?: "");

	if (!safe_path || !safe_cause)
		return -ENOMEM;
	return sd_bus_message_append(answer, BUS_CAPTURE_TYPE, safe_path, (int64_t)entry->time,
				     entry->trigger, archive_size_of(archive, entry->name),
				     safe_cause);
}

static int send_list(sd_bus_message *call, const struct archive *archive)
{
	__attribute__((cleanup(sd_bus_message_unrefp))) sd_bus_message *answer = NULL;
	cleanup_error struct cst_error *error = NULL;
	cleanup_listing archive_listing listing = { 0 };
	int result;

	if (archive_list(archive, &listing, &error) < 0)
		return reply(call, error);
	result = sd_bus_message_new_method_return(call, &answer);
	if (result >= 0)
		result = sd_bus_message_open_container(answer, 'a', BUS_CAPTURE_TYPE);
	for (size_t i = 0; i < listing.count && result >= 0; i++)
		result = append_capture(answer, archive, &listing.items[i]);
	if (result >= 0)
		result = sd_bus_message_close_container(answer);
	return result < 0 ? result : sd_bus_send(NULL, answer, NULL);
}

/* Whoever has just seen a crash expects to find its capture in the list. */
METHOD(call_list)
{
	struct bus *bus = context;

	if (bus->recorder->answered == bus->recorder->incidents)
		return send_list(call, &bus->recorder->archive);
	return array_reserve(&bus->callers, 1) ? await_latest_incident(bus, call) : -ENOMEM;
}

static void answer_caller(const struct bus *bus, sd_bus_message *call, const char *path,
			  const struct cst_error *error)
{
	cleanup_free char *safe = text_escape(path ?: "");

	if (sd_bus_message_is_method_call(call, NULL, "List"))
		send_list(call, &bus->recorder->archive);
	else if (path)
		sd_bus_reply_method_return(call, "s", safe);
	else
		reply(call, error);
	sd_bus_message_unref(call);
}

static void answer_callers(void *context, uint64_t incident, const char *path,
			   const struct cst_error *error)
{
	struct bus *bus = context;
	size_t kept = 0;

	array_for_each(caller, &bus->callers)
		if (caller->incident <= incident)
			answer_caller(bus, caller->call, path, error);
		else
			bus->callers.items[kept++] = *caller;
	bus->callers.count = kept;
}

static int get_text(UNUSED sd_bus *connection, UNUSED const char *path,
		    UNUSED const char *interface, const char *name, sd_bus_message *answer,
		    void *context, UNUSED sd_bus_error *failure)
{
	const struct recorder *recorder = recorder_of(context);

	if (strcmp(name, "State") == 0)
		return append_text(answer, recorder_state_name(recorder));
	return append_text(answer, strcmp(name, "Profile") == 0
					   ? recorder->config->profile->name.text
					   : recorder->status);
}

static int get_count(UNUSED sd_bus *connection, UNUSED const char *path,
		     UNUSED const char *interface, const char *name, sd_bus_message *answer,
		     void *context, UNUSED sd_bus_error *failure)
{
	const struct recorder_counts *counts = &recorder_of(context)->counts;
	uint64_t count = counts->suppressed;

	if (strcmp(name, "Saved") == 0)
		count = counts->saved;
	else if (strcmp(name, "Failed") == 0)
		count = counts->failed;
	else if (strcmp(name, "Coalesced") == 0)
		count = counts->coalesced;
	return sd_bus_message_append(answer, "t", count);
}

/* There are no signals, since the bus would let any user hear them. */
static const sd_bus_vtable interface[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_METHOD("Start", "", "", call_start, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("Stop", "", "", call_stop, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("Reload", "", "", call_reload, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_NAMES("Snapshot", "", "", "s", SD_BUS_PARAM(path), call_snapshot,
				 SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_NAMES("List", "", "", "a" BUS_CAPTURE_TYPE, SD_BUS_PARAM(captures),
				 call_list, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_PROPERTY("State", "s", get_text, 0, 0),
	SD_BUS_PROPERTY("Profile", "s", get_text, 0, 0),
	SD_BUS_PROPERTY("Status", "s", get_text, 0, 0),
	SD_BUS_PROPERTY("Saved", "t", get_count, 0, 0),
	SD_BUS_PROPERTY("Failed", "t", get_count, 0, 0),
	SD_BUS_PROPERTY("Coalesced", "t", get_count, 0, 0),
	SD_BUS_PROPERTY("Suppressed", "t", get_count, 0, 0),
	SD_BUS_VTABLE_END,
};

static int on_disconnect(UNUSED sd_bus_message *message, void *context,
			 UNUSED sd_bus_error *failure)
{
	struct bus *bus = context;

	log_event(LOG_WARNING, "bus-lost", "the system bus has gone; recording goes on");
	loop_set_timer(bus->reconnect_timer, SECOND);
	return 0;
}

static void disconnect(struct bus *bus)
{
	sd_bus_detach_event(bus->connection);
	bus->connection = sd_bus_flush_close_unref(bus->connection);
}

/* Returns a negative errno. */
static int join_bus(struct bus *bus)
{
	int result = sd_bus_open_system(&bus->connection);

	if (result >= 0)
		result = sd_bus_add_object_vtable(bus->connection, NULL, BUS_PATH, BUS_INTERFACE,
						  interface, bus);
	if (result >= 0)
		result = sd_bus_match_signal(bus->connection, NULL, "org.freedesktop.DBus.Local",
					     NULL, "org.freedesktop.DBus.Local", "Disconnected",
					     on_disconnect, bus);
	if (result >= 0)
		result = sd_bus_request_name(bus->connection, BUS_NAME, 0);
	if (result >= 0)
		result = sd_bus_attach_event(bus->connection, bus->recorder->loop, AHEAD_OF_SAVING);
	if (result < 0) {
		bus->connection = sd_bus_close_unref(bus->connection);
		loop_set_timer(bus->reconnect_timer, RECONNECT_DELAY);
	}
	return result;
}

static int on_reconnect(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct bus *bus = context;

	if (bus->connection)
		disconnect(bus);
	if (join_bus(bus) >= 0)
		log_event(LOG_INFO, "bus-joined", "joined the system bus");
	return 0;
}

struct bus *bus_new(struct recorder *recorder, struct cst_error **error)
{
	CLEANUP(bus_free) struct bus *bus = calloc(1, sizeof(*bus));
	int result;

	if (!bus) {
		error_no_memory(error);
		return NULL;
	}
	bus->recorder = recorder;
	if (loop_add_timer(recorder->loop, &bus->reconnect_timer, on_reconnect, bus, error) < 0)
		return NULL;
	result = join_bus(bus);
	if (result == -EEXIST) {
		error_set(error, CST_ERROR_BUSY, "another cstraced is running");
		error_add_hint(error, "see `cstrace ctl status`, or `systemctl stop cstraced`");
		return NULL;
	}
	if (result < 0)
		log_event(LOG_WARNING, "bus-lost",
			  "`cstrace ctl` will not work yet: cannot take " BUS_NAME
			  " on the system bus: %s; start dbus, with " BUS_NAME
			  ".conf in its system.d",
			  strerror(-result));
	recorder->on_saved = answer_callers;
	recorder->context = bus;
	return TAKE(bus);
}

void bus_free(struct bus *bus)
{
	if (!bus)
		return;
	bus->recorder->on_saved = NULL;
	array_for_each(caller, &bus->callers)
		sd_bus_message_unref(caller->call);
	array_free(&bus->callers);
	if (bus->connection)
		disconnect(bus);
	loop_remove(&bus->reconnect_timer);
	free(bus);
}
