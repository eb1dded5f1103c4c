package proctree

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

// newJob allows no breakaway, so Spec.KillDetached is always in force. If it
// did, the job that a virtual environment's launcher nests inside ours would
// let every child of Python out of both.
func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	// A crash must end the process, not wait behind an error dialog.
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, err
}

// maxMembers is how many processes of a job are listed. Killing needs no list.
const maxMembers = 4096

func jobPids(job windows.Handle) ([]uintptr, error) {
	list := new(struct {
		assigned, listed uint32
		pids             [maxMembers]uintptr
	})
	err := windows.QueryInformationJobObject(job, windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	if errors.Is(err, windows.ERROR_MORE_DATA) {
		err = nil
	}
	return list.pids[:list.listed], err
}

// eachMember visits the job's processes through handles proven to be in it.
func eachMember(job windows.Handle, visit func(pid int, process windows.Handle)) error {
	const access = windows.PROCESS_QUERY_INFORMATION | windows.PROCESS_VM_READ | windows.PROCESS_TERMINATE |
		windows.PROCESS_SUSPEND_RESUME | windows.SYNCHRONIZE
	pids, err := jobPids(job)
	for _, pid := range pids {
		process, err := windows.OpenProcess(access, false, uint32(pid))
		if err != nil {
			continue // it has ended
		}
		var inJob int32
		_, _, _ = kernel32("IsProcessInJob").Call(uintptr(process), uintptr(job), uintptr(unsafe.Pointer(&inJob)))
		if inJob != 0 {
			visit(int(pid), process)
		}
		_ = windows.CloseHandle(process)
	}
	return err
}

func workingSet(process windows.Handle) int64 {
	var counters struct { // PROCESS_MEMORY_COUNTERS
		size, faults     uint32
		peak, workingSet uintptr
		_                [6]uintptr
	}
	_, _, _ = kernel32("K32GetProcessMemoryInfo").Call(uintptr(process), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.workingSet)
}

// startTime is in nanoseconds since 1970.
func startTime(process windows.Handle) int64 {
	var created, unused windows.Filetime
	if windows.GetProcessTimes(process, &created, &unused, &unused, &unused) != nil {
		return 0
	}
	return created.Nanoseconds()
}

func suspend(process windows.Handle) { _, _, _ = ntdll("NtSuspendProcess").Call(uintptr(process)) }
func resume(process windows.Handle)  { _, _, _ = ntdll("NtResumeProcess").Call(uintptr(process)) }

func kernel32(name string) *windows.LazyProc {
	return windows.NewLazySystemDLL("kernel32.dll").NewProc(name)
}

func ntdll(name string) *windows.LazyProc { return windows.NewLazySystemDLL("ntdll.dll").NewProc(name) }
