package harness

import "time"

// Close ends the server's input and returns its exit status.
func (c *Client) Close() int {
	c.T.Helper()
	_ = c.Stdin.Close()
	return c.Wait()
}

// Kill ends the server with no chance to clean up.
func (c *Client) Kill() {
	c.T.Helper()
	_ = c.Cmd.Process.Kill()
	c.Wait()
}

// Wait returns the server's exit status.
func (c *Client) Wait() int {
	c.T.Helper()
	select {
	case <-c.exited:
		return c.Cmd.ProcessState.ExitCode()
	case <-time.After(Patience):
		_ = c.Cmd.Process.Kill()
		c.T.Error("the server did not exit")
		return -1
	}
}
