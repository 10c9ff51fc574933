/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/output/listing/llvm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define LIBRARY_VARIABLE "CSTRACE_LLVM"

enum { OLDEST_VERSION = 14, NEWEST_VERSION = 40, OPTION_HEXADECIMAL = 2 };

typedef const char *symbol_lookup(void *context, uint64_t value, uint64_t *type, uint64_t address,
				  const char **name);

/* The functions of <llvm-c/Disassembler.h>, which has kept their types in every version. */
struct llvm_library {
	struct llvm_decoder *(*create)(const char *triple, const char *cpu, const char *features,
				       void *context, int tag_type, void *operand_lookup,
				       symbol_lookup *lookup);
	int (*set_options)(struct llvm_decoder *decoder, uint64_t options);
	size_t (*decode)(struct llvm_decoder *decoder, const uint8_t *code, uint64_t size,
			 uint64_t address, char *text, size_t room);
	void (*dispose)(struct llvm_decoder *decoder);
	bool has_feature_all;
};

static struct llvm_library llvm;

#define ARMV8_FEATURES "+crypto,+fullfp16,+fp16fml,+sb"
#define ARMV7_FEATURES "+neon,+vfp4"

static const struct {
	const char *triple, *features;
} targets[] = {
	[LLVM_A64] = { "aarch64", "+all" },
	[LLVM_A32] = { "armv8.7a", ARMV8_FEATURES },
	[LLVM_A32_V7] = { "armv7ve", ARMV7_FEATURES },
	[LLVM_T32] = { "thumbv8.7a", ARMV8_FEATURES },
	[LLVM_T32_M_PROFILE] = { "thumbv8.1m.main", "+mve.fp,+fp-armv8d16,+pacbti" },
	[LLVM_T32_V7] = { "thumbv7ve", ARMV7_FEATURES },
};

/* What "+all" stands for in LLVM 14, the default of Debian 12, which lacks that word. */
static const char a64_features_of_14[] =
	"+v9.3a,+crypto,+sha3,+sm4,+fp16fml,+sve2-aes,+sve2-sha3,+sve2-sm4,+sve2-bitperm,+f32mm,"
	"+f64mm,+sme-f64,+sme-i64,+mte,+tme,+ls64,+rand,+spe,+brbe,+ete,+rme";

static void *open_library(UNUSED const char *name)
{
#ifdef STATIC_PROGRAMS
	return NULL;
#else
	return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
#endif
}

static bool start_targets(void *library)
{
	static const char *const starters[] = {
		"LLVMInitializeAArch64TargetInfo",   "LLVMInitializeAArch64TargetMC",
		"LLVMInitializeAArch64Disassembler", "LLVMInitializeARMTargetInfo",
		"LLVMInitializeARMTargetMC",	     "LLVMInitializeARMDisassembler",
	};

	for (size_t i = 0; i < COUNT_OF(starters); i++) {
		void (*start)(void) = dlsym(library, starters[i]);

		if (!start)
			return false;
		start();
	}
	return true;
}

/* A library that was built without the Arm targets is of no use. */
static bool try_library(const char *name)
{
	void *library = open_library(name);
	struct llvm_library found;

	if (!library)
		return false;
	found = (struct llvm_library){
		.create = dlsym(library, "LLVMCreateDisasmCPUFeatures"),
		.set_options = dlsym(library, "LLVMSetDisasmOptions"),
		.decode = dlsym(library, "LLVMDisasmInstruction"),
		.dispose = dlsym(library, "LLVMDisasmDispose"),
		/* Version 14 cannot be asked its number. This function came in 15, as "+all" did.
		 */
		.has_feature_all = dlsym(library, "LLVMGetAggregateElement"),
	};
	if (found.create && found.set_options && found.decode && found.dispose &&
	    start_targets(library))
		llvm = found;
	return llvm.create;
}

static const char *chosen_library(void)
{
	const char *name = secure_getenv(LIBRARY_VARIABLE);

	return name && *name ? name : NULL;
}

/* The library's name holds its version, in a form that differs with its age and distribution. */
static void find_library(void)
{
	static const char *const forms[] = { "libLLVM.so.%d.1", "libLLVM-%d.so.1",
					     "libLLVM-%d.so" };
	char name[32];

	if (chosen_library()) {
		try_library(chosen_library());
		return;
	}
	for (int version = NEWEST_VERSION; version >= OLDEST_VERSION; version--) {
		for (size_t i = 0; i < COUNT_OF(forms); i++) {
			snprintf(name, sizeof(name), forms[i], version);
			if (try_library(name))
				return;
		}
	}
}

int llvm_load(struct cst_error **error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_library);
	if (llvm.create)
		return 0;
#ifdef STATIC_PROGRAMS
	error_set(error, CST_ERROR_UNSUPPORTED, "a static cstrace cannot load LLVM");
	return error_hint(error, "read the capture with a full build");
#endif
	if (chosen_library()) {
		error_set(error, CST_ERROR_NOT_FOUND,
			  LIBRARY_VARIABLE
			  " is '%s', which is no LLVM library with the Arm targets",
			  chosen_library());
		return error_hint(error, "correct it, or unset it to use the installed LLVM");
	}
	error_set(error, CST_ERROR_NOT_FOUND,
		  "no LLVM %d or later with the Arm targets is installed", OLDEST_VERSION);
	return error_hint(error, "install libllvm19 (Debian, Ubuntu) or llvm-libs (Fedora), or put "
				 "the path of a libLLVM in " LIBRARY_VARIABLE);
}

/* With a lookup, even one that finds nothing, LLVM prints a branch's target, not its distance. */
static const char *find_no_symbol(UNUSED void *context, UNUSED uint64_t value, uint64_t *type,
				  UNUSED uint64_t address, const char **name)
{
	*type = 0;
	*name = NULL;
	return NULL;
}

struct llvm_decoder *llvm_decoder_new(enum llvm_decoder_kind kind)
{
	const char *features = targets[kind].features;
	struct llvm_decoder *decoder;

	if (llvm_load(NULL) < 0)
		return NULL;
	if (kind == LLVM_A64 && !llvm.has_feature_all)
		features = a64_features_of_14;
	decoder = llvm.create(targets[kind].triple, "", features, NULL, 0, NULL,
			      kind == LLVM_A64 ? NULL : find_no_symbol);
	if (decoder)
		llvm.set_options(decoder, OPTION_HEXADECIMAL);
	return decoder;
}

void llvm_decoder_free(struct llvm_decoder *decoder)
{
	if (decoder)
		llvm.dispose(decoder);
}

/* LLVM writes tabs before and after the mnemonic, and at times a comment. */
static void tidy(char *text)
{
	const char *from = text + strspn(text, " \t");
	char *to = text;

	for (; *from && *from != '@' && *from != '\n' && strncmp(from, "//", 2) != 0; from++)
		*to++ = *from == '\t' ? ' ' : *from;
	while (to > text && to[-1] == ' ')
		to--;
	*to = '\0';
}

bool llvm_decode(struct llvm_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
		 char *text, size_t room)
{
	if (llvm.decode(decoder, code, size, address, text, room) != size)
		return false;
	tidy(text);
	return true;
}
