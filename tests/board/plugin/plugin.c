/*
 * QEMU side of the virtual board: turns TCG callbacks into register accesses,
 * retired instructions and exceptions.  Needs -accel tcg,thread=single and a
 * guest booted with nokaslr.
 * Arguments: ram=FILE (the memory backend), truth=FILE (optional).
 */
#include "board.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* The part of plugin API version 1 that is used here. */
typedef void exec_fn(unsigned cpu, void *arg);
typedef void mem_fn(unsigned cpu, uint32_t info, uint64_t vaddr, void *arg);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *tb));
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, exec_fn *, int flags, void *arg);
void qemu_plugin_register_vcpu_insn_exec_inline(void *insn, int op, void *p, uint64_t n);
void qemu_plugin_register_vcpu_mem_cb(void *insn, mem_fn *, int flags, int rw, void *arg);
size_t qemu_plugin_tb_n_insns(const void *tb);
uint64_t qemu_plugin_tb_vaddr(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t i);
const void *qemu_plugin_insn_data(const void *insn);
void *qemu_plugin_get_hwaddr(uint32_t info, uint64_t vaddr);
bool qemu_plugin_hwaddr_is_io(const void *hw);
uint64_t qemu_plugin_hwaddr_phys_addr(const void *hw);
bool qemu_plugin_mem_is_store(uint32_t info);
unsigned qemu_plugin_mem_size_shift(uint32_t info);
enum { NO_REGS = 0, INLINE_ADD = 0, MEM_RW = 3 };

#define EXPORT __attribute__((visibility("default")))
EXPORT int qemu_plugin_version = 1;

#define MODULES_START 0xffff800000000000ull /* Linux 6.12 with nokaslr */
#define MODULES_END   0xffff800080000000ull
#define OP_SAVE_ELR   0xa9105ff6u           /* stp x22, x23, [sp, #256] */
#define OP_ADD_SP_X0  0x8b2063ffu           /* second word of an EL1 vector */
#define OP_SET_CTXID  0xd518d020u           /* msr contextidr_el1, x0 */

struct block { uint64_t pc; unsigned n; uint32_t op[]; };
struct run { const struct block *b; uint64_t started; };

/* held[0] is the interrupted block; the rest ran before ELR reached memory. */
static struct cpu { struct run now, held[32]; unsigned nheld; } cpus[NCPU];
static struct cpu *last_cpu = cpus;
static uint64_t started; /* instructions begun in the latest block */
static uint64_t vbar;
uint8_t *ram;
uint64_t ram_size;

static uint64_t phys_of(uint32_t info, uint64_t vaddr)
{
    void *hw = qemu_plugin_get_hwaddr(info, vaddr);
    return hw && !qemu_plugin_hwaddr_is_io(hw) ? qemu_plugin_hwaddr_phys_addr(hw) : 0;
}

/* The value a load or store has just moved. */
static uint64_t snoop(uint32_t info, uint64_t vaddr, unsigned size)
{
    uint64_t off = phys_of(info, vaddr) - RAM_BASE, value = 0;
    if (off <= ram_size - size)
        memcpy(&value, ram + off, size);
    return value;
}

/* Retires a block given where execution went; true if its last instruction was abandoned. */
static bool retire(int cpu, struct run r, uint64_t next)
{
    if (!r.b || !r.started)
        return false;
    unsigned n = r.started;
    bool abandoned = next == r.b->pc + 4 * (n - 1) && !is_waypoint(r.b->op[n - 1]);
    n -= abandoned;
    for (unsigned i = 0; i < n; i++) {
        uint64_t pc = r.b->pc + 4 * i;
        etm_retire(cpu, pc, r.b->op[i], i + 1 < n ? pc + 4 : next);
    }
    return abandoned;
}

static unsigned exception_type(uint64_t vector, uint32_t op, bool abandoned)
{
    switch (vector >> 7 & 3) {
    case 1: return EXC_IRQ;
    case 2: return EXC_FIQ;
    case 3: return EXC_SERROR;
    }
    if (!abandoned)
        return (op & 0xffe0001f) == 0xd4000001 ? EXC_CALL : EXC_INST_FAULT;
    if ((op & 0xffe0001f) == 0xd4200000)
        return EXC_INST_DEBUG;
    bool load_store = (op & 0x0a000000) == 0x08000000, cache_op = op >> 12 == 0xd50b7;
    return load_store || cache_op ? EXC_DATA_FAULT : EXC_TRAP;
}

static void on_block(unsigned cpu, void *arg)
{
    const struct block *b = arg;
    struct cpu *c = &cpus[cpu];

    last_cpu->now.started = started;
    last_cpu = c;
    started = 0;
    if (etm_enabled[cpu]) {
        if (c->nheld == sizeof c->held / sizeof *c->held) {
            fputs("board: exception entry never saved ELR\n", stderr);
            exit(1);
        }
        if (c->nheld || (b->pc & ~0x780ull) == vbar)
            c->held[c->nheld++] = c->now;
        else
            retire(cpu, c->now, b->pc);
    }
    c->now.b = b;
}

static void on_elr_saved(unsigned cpu, uint32_t info, uint64_t vaddr, void *arg)
{
    struct cpu *c = &cpus[cpu];
    if (!c->nheld)
        return;
    uint64_t elr = snoop(info, vaddr, 8);
    struct run hit = c->held[0];
    uint64_t vector = (c->nheld > 1 ? c->held[1].b : c->now.b)->pc;
    bool abandoned = retire(cpu, hit, elr);

    etm_exception(cpu, exception_type(vector, hit.b->op[hit.started - 1], abandoned), elr);
    for (unsigned i = 1; i < c->nheld; i++)
        retire(cpu, c->held[i], (i + 1 < c->nheld ? c->held[i + 1].b : c->now.b)->pc);
    c->nheld = 0;
}

static void on_pid_loaded(unsigned cpu, uint32_t info, uint64_t vaddr, void *arg)
{
    contextidr[cpu] = snoop(info, vaddr, 4);
}

static void on_module_access(unsigned cpu, uint32_t info, uint64_t vaddr, void *arg)
{
    if (vaddr < MODULES_END) /* linear map and module data are never ioremap space */
        return;
    uint64_t phys = phys_of(info, vaddr);
    if (phys - REGS_BASE < NBLOCK * REGS_STEP)
        device_access(phys, 1u << qemu_plugin_mem_size_shift(info), qemu_plugin_mem_is_store(info));
}

/* A 32- or 64-bit load or store of one general register that is not based on sp. */
static bool may_be_mmio(uint32_t op)
{
    return (op & 0xbe000000) == 0xb8000000 && (op >> 5 & 31) != 31;
}

static void on_translate(uint64_t id, void *tb)
{
    unsigned n = qemu_plugin_tb_n_insns(tb);
    struct block *b = malloc(sizeof *b + 4 * n); /* never freed */
    if (!b)
        abort();
    b->pc = qemu_plugin_tb_vaddr(tb);
    b->n = n;
    for (unsigned i = 0; i < n; i++)
        memcpy(&b->op[i], qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i)), 4);

    bool kernel = b->pc >> 63, module = b->pc >= MODULES_START && b->pc < MODULES_END;
    if (kernel && (b->pc & 0x77f) == 0x200 && n > 1 && b->op[1] == OP_ADD_SP_X0)
        vbar = b->pc & ~0x7ffull;

    qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, NO_REGS, b);
    for (unsigned i = 0; i < n; i++) {
        void *insn = qemu_plugin_tb_get_insn(tb, i);
        uint32_t op = b->op[i];
        mem_fn *fn = NULL;

        qemu_plugin_register_vcpu_insn_exec_inline(insn, INLINE_ADD, &started, 1);
        if (module && may_be_mmio(op))
            fn = on_module_access;
        else if (kernel && op == OP_SAVE_ELR)
            fn = on_elr_saved;
        else if (kernel && may_be_mmio(op) && i + 1 < n && b->op[i + 1] == (OP_SET_CTXID | (op & 31)))
            fn = on_pid_loaded;
        if (fn)
            qemu_plugin_register_vcpu_mem_cb(insn, fn, NO_REGS, MEM_RW, NULL);
    }
}

/* The backend file exists only once QEMU has built the machine, so run.sh creates it first. */
EXPORT int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
    const char *path = "";
    struct stat st;

    for (int i = 0; i < argc; i++) {
        if (!strncmp(argv[i], "ram=", 4))
            path = argv[i] + 4;
        else if (!strncmp(argv[i], "log=", 4))
            truth_path = strdup(argv[i] + 4);
    }
    int fd = open(path, O_RDWR);
    if (fd < 0 || fstat(fd, &st) ||
        (ram = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED) {
        perror("board: ram=");
        return -1;
    }
    ram_size = st.st_size;
    if (RAM_BASE + ram_size < REGS_BASE + NBLOCK * REGS_STEP) {
        fputs("board: RAM does not reach the register blocks\n", stderr);
        return -1;
    }
    vbar = 1; /* matches nothing until the table is seen */
    devices_init();
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    return 0;
}
