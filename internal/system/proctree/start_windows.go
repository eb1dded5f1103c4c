package proctree

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// signalsVariable gives the leader the handles of the events that stand for
// Interrupt and Where. kernel_py/amkernel/_core/windows.py is the other end. Handles,
// unlike a pid, also reach the real Python behind a virtual environment's launcher.
const signalsVariable = "_AMKERNEL_SIGNALS"

// Start runs spec in a job object that dies with this process.
func Start(spec Spec) (*Tree, error) {
	if len(spec.Wrapper) > 0 {
		return nil, errors.New("a wrapper command is not available on Windows")
	}
	if err := spec.resolve(); err != nil {
		return nil, err
	}
	t := &Tree{ending: ending{done: make(chan struct{})}}
	if err := t.launch(spec); err != nil {
		t.release()
		return nil, startError(spec.Path, err)
	}
	go t.watch(spec.MaxMemory)
	return t, nil
}

func (t *Tree) launch(spec Spec) (err error) {
	if t.job, err = newJob(); err != nil {
		return err
	}
	inheritable := windows.SecurityAttributes{InheritHandle: 1}
	inheritable.Length = uint32(unsafe.Sizeof(inheritable))
	for i := range t.events {
		if t.events[i], err = windows.CreateEvent(&inheritable, 0, 0, nil); err != nil {
			return err
		}
	}
	spec.Env = slices.DeleteFunc(spec.Env, func(entry string) bool { return strings.HasPrefix(entry, signalsVariable+"=") })
	spec.Env = append(spec.Env, fmt.Sprintf("%s=%d,%d", signalsVariable, t.events[Interrupt], t.events[Where]))

	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	files := append([]*os.File{cmp.Or(spec.Stdin, null), cmp.Or(spec.Stdout, null), cmp.Or(spec.Stderr, null)}, spec.Extra...)
	defer runtime.KeepAlive(files)
	passed, err := makeInheritable(files)
	if err != nil {
		return err
	}
	startup := windows.StartupInfoEx{StartupInfo: windows.StartupInfo{
		Flags:    windows.STARTF_USESTDHANDLES,
		StdInput: windows.Handle(passed[0]), StdOutput: windows.Handle(passed[1]), StdErr: windows.Handle(passed[2]),
	}}
	startup.Cb = uint32(unsafe.Sizeof(startup))
	handles := slices.Clone(t.events[:])
	for _, handle := range passed {
		if !slices.Contains(handles, windows.Handle(handle)) { // a repeat is an error
			handles = append(handles, windows.Handle(handle))
		}
	}

	attributes, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return err
	}
	defer attributes.Delete()
	if err := attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&handles[0]), uintptr(len(handles))*unsafe.Sizeof(handles[0])); err != nil {
		return err
	}
	startup.ProcThreadAttributeList = attributes.List()
	created, err := createProcess(spec, &startup)
	if err != nil {
		return err
	}
	t.leader, t.pid = created.Process, int(created.ProcessId)
	return errors.Join(t.joinAndResume(created), windows.CloseHandle(created.Thread))
}

// joinAndResume puts a suspended process into the job before it can start another. Naming the job at creation would
// fail for a second process of a packaged program, such as the Store's Python: Windows then adds it to the package's
// job, which cannot nest in two of ours.
func (t *Tree) joinAndResume(created windows.ProcessInformation) error {
	err := windows.AssignProcessToJobObject(t.job, created.Process)
	if err == nil {
		_, err = windows.ResumeThread(created.Thread)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("putting it into a job: %w", err), windows.TerminateProcess(created.Process, 1))
	}
	return nil
}

func createProcess(spec Spec, startup *windows.StartupInfoEx) (created windows.ProcessInformation, err error) {
	program, line, err := commandLine(spec)
	if err != nil {
		return created, err
	}
	program16, programErr := windows.UTF16PtrFromString(program)
	line16, lineErr := windows.UTF16PtrFromString(line)
	dir16, dirErr := windows.UTF16PtrFromString(cmp.Or(spec.Dir, "."))
	if err := cmp.Or(programErr, lineErr, dirErr); err != nil {
		return created, err
	}
	slices.SortFunc(spec.Env, func(a, b string) int { return strings.Compare(strings.ToUpper(a), strings.ToUpper(b)) })
	environment := utf16.Encode([]rune(strings.Join(spec.Env, "\x00") + "\x00\x00"))
	// A console without a window, which children share, keeps all of them from
	// opening one and from hearing our own Ctrl+C.
	const flags = windows.CREATE_NO_WINDOW | windows.CREATE_SUSPENDED | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	err = windows.CreateProcess(program16, line16, nil, nil, true, flags, &environment[0], dir16, &startup.StartupInfo, &created)
	return created, err
}

func commandLine(spec Spec) (program, line string, err error) {
	program = spec.Path
	if !filepath.IsAbs(program) {
		if program, err = filepath.Abs(filepath.Join(spec.Dir, program)); err != nil {
			return "", "", err
		}
	}
	if program, err = exec.LookPath(program); err != nil { // adds the extension
		return "", "", errors.Unwrap(err)
	}
	argv := append([]string{program}, spec.Args...)
	if extension := strings.ToLower(filepath.Ext(program)); extension != ".cmd" && extension != ".bat" {
		return program, windows.ComposeCommandLine(argv), nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return "", "", err
	}
	line, err = batchCommandLine(argv)
	return filepath.Join(system, "cmd.exe"), line, err
}
