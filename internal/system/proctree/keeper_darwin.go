package proctree

// A copy's size here says nothing of the pages that it alone keeps alive.
const sharedPagesCountOnce = false

// There is no wrapper on macOS.
func shieldWrapper(Spec) (undo func()) { return func() {} }
