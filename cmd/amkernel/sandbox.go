package main

type sandboxFlags struct{}

func (sandboxFlags) applySandbox(*engine) error { return nil }
