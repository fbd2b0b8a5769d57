// Hides AVX-512 and VNNI from one process, so that its libraries choose their AVX2 kernels.
// ONNX Runtime has no setting for that. This needs x86-64 Linux, and `cpuid_fault` in /proc/cpuinfo.
//
//     cc -O2 -shared -fPIC benchmarks/no_vnni.c -o no_vnni.so
//     LD_PRELOAD=./no_vnni.so keepsight eval DATA/otb --tracker traca --tracker csrt --speed
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define CPUID_OPCODE 0xa20f

// Answers a trapped CPUID instruction.
static void on_fault(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_KERNEL || *(unsigned short *)registers[REG_RIP] != CPUID_OPCODE) {
        signal(number, SIG_DFL);  // a real fault
        raise(number);
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
    if (leaf == 7 && subleaf == 0) b &= ~0xdc230000u, c &= ~0x5842u, d &= ~0x3c0010cu;  // AVX-512 and AMX
    if (leaf == 7 && subleaf == 1) a &= ~0x30u, d = 0;  // AVX-VNNI, bfloat16 and later extensions
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void trap_cpuid(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0)) {
        perror("this machine cannot trap CPUID");
        _exit(1);
    }
}
