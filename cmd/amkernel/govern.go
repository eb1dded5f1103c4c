package main

type governFlags struct{}

func (governFlags) applyGovernance(*engine) error { return nil }
