/* SPDX-License-Identifier: Apache-2.0 */
/* Prints how often each function was called: count-calls CAPTURE FUNCTION... */
#include <stdio.h>

#include <cstrace/calls.h>

int main(int argc, char **argv)
{
	struct cst_error *error = NULL;
	struct cst_capture *capture = cst_capture_open(argc > 1 ? argv[1] : "", NULL, &error);

	for (int i = 2; i < argc && !error; i++) {
		struct cst_function_set *set = cst_function_set_new(capture, argv[i], &error);
		struct cst_decoder *decoder = set ? cst_decoder_new(capture, NULL, &error) : NULL;
		struct cst_call_reader *reader =
			decoder ? cst_call_reader_new(decoder, set, &error) : NULL;
		unsigned long count = 0;

		for (const struct cst_call *call;
		     reader && cst_call_reader_next(reader, &call, &error) > 0;)
			count++;
		if (!error)
			printf("%lu %s\n", count, argv[i]);
		cst_call_reader_free(reader);
		cst_decoder_free(decoder);
		cst_function_set_free(set);
	}
	cst_capture_free(capture);
	return error && fprintf(stderr, "%s\n", cst_error_message(error));
}
