/* SPDX-License-Identifier: Apache-2.0 */
/* The traced threads and what each had mapped, as the capture recorded them. */
#pragma once

#include <sys/types.h>

#include <cstrace/capture.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Times here are nanoseconds of the traced kernel's clock. Where cst_capture_has_clock() holds,
 * cst_capture_time() gives the same. Where the recorder had no clock, they only keep the order.
 */
#define CST_TIME_END UINT64_MAX

struct cst_recorded_thread {
	int32_t pid, tid;
	char name[16]; /* its last; untrusted, and may be empty */
	uint64_t first_time; /* when it was born or first seen */
	uint64_t last_time; /* when it exited, or CST_TIME_END */
};

struct cst_mapping {
	uint64_t start, end;
	const struct cst_image *image;
	uint64_t offset; /* of @start, within the image */
};

/* Gives the count of threads, or -1. The caller frees *@threads, which is in order of birth. */
ssize_t cst_capture_threads(const struct cst_capture *capture, struct cst_recorded_thread **threads,
			    struct cst_error **error);

/*
 * Finds the code that thread @tid saw at @address at @time, the kernel's included. An address that
 * was still unmapped then gives the next mapping that the same program made there. A @tid of -1
 * stands for the capture's only process. Returns 1, 0 if there is none, or -1.
 */
int cst_capture_find_mapping(const struct cst_capture *capture, int32_t tid, uint64_t time,
			     uint64_t address, struct cst_mapping *mapping,
			     struct cst_error **error);
/* Gives the count of all such mappings, or -1. The caller frees *@mappings, which is sorted. */
ssize_t cst_capture_mappings(const struct cst_capture *capture, int32_t tid, uint64_t time,
			     struct cst_mapping **mappings, struct cst_error **error);

/* The signal that killed a traced process. */
struct cst_crash {
	int32_t signal; /* as Linux on Arm numbers it */
	const char *name; /* such as "SIGSEGV", or NULL */
	int32_t pid, tid; /* @tid is -1 if the recorder could not learn it */
	uint64_t time;
	uint64_t pc; /* where the thread was in user code */
	uint64_t address; /* the one whose access faulted */
	bool has_pc, has_address;
};

/* False if the capture recorded none. */
bool cst_capture_crash(const struct cst_capture *capture, struct cst_crash *crash);

/* A time in which the recorder held the traced threads back, to empty a buffer. */
struct cst_pause {
	uint64_t begin, end;
};

/* The first pause that ends after @time. False if there is none, or no clock to place it by. */
bool cst_capture_next_pause(const struct cst_capture *capture, uint64_t time,
			    struct cst_pause *pause);
/* How much of the time from @begin to @end lay within pauses. */
uint64_t cst_capture_paused(const struct cst_capture *capture, uint64_t begin, uint64_t end);

/* The program that the traced command last became, or NULL if no one command was traced. */
const struct cst_image *cst_capture_program(const struct cst_capture *capture);

#ifdef __cplusplus
}
#endif
