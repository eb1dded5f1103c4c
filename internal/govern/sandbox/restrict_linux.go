package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here.
const (
	landlockAbstractSockets = 6
	landlockPathSockets     = 9
)

// restrictSockets keeps the calling thread from Unix sockets that were made
// outside the sandbox, except below the given paths, as far as this Linux can.
// go-landlock is not used: it restricts every thread, through a package whose
// start-up each run of the binary would pay for.
func restrictSockets(allowed []string) error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < landlockAbstractSockets {
		return nil
	}
	attributes := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	rules := map[string]uint64{}
	if version >= landlockPathSockets {
		// Any rule on files also forbids renaming between directories, unless that is allowed by name.
		attributes.Handled_access_fs = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_REFER
		rules["/"] = unix.LANDLOCK_ACCESS_FS_REFER
		for _, path := range allowed {
			rules[path] |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
		}
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	for path, rights := range rules {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
		_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
		unix.Close(fd)
		if errno != 0 {
			return fmt.Errorf("%s: %w", path, errno)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// filterSystemCalls closes the doors that no namespace does: the login
// session's keyring, sockets to the hypervisor, and io_uring, which can open
// such a socket unseen by the filter.
func filterSystemCalls() error {
	native, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("there is none for %s", runtime.GOARCH)
	}
	// Offsets in struct seccomp_data; the argument's is that of its low half.
	const numberAt, architectureAt, firstArgumentAt = 0, 4, 16
	const x32Calls = 0x40000000
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skip := func(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
	}
	refuse := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}

	// Other calling conventions number the calls differently, so they are refused whole.
	program := []unix.SockFilter{
		load(architectureAt), skip(unix.BPF_JEQ, native, 1, 0), refuse,
		load(numberAt), skip(unix.BPF_JGE, x32Calls, 0, 1), refuse,
	}
	for _, call := range []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP} {
		program = append(program, skip(unix.BPF_JEQ, call, 0, 1), refuse)
	}
	program = append(program,
		skip(unix.BPF_JEQ, unix.SYS_SOCKET, 0, 3), load(firstArgumentAt), skip(unix.BPF_JEQ, unix.AF_VSOCK, 0, 1), refuse,
		allow)
	// SPEC_ALLOW: before Linux 5.16 a filter would otherwise slow all of the kernel's arithmetic.
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return errno
	}
	return nil
}
