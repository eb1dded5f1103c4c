package settings

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"
)

// check tries a value out, so that an error can name where the value came from.
func check(flag *kong.Flag, value any) error {
	if _, isList := value.([]any); isList && !flag.IsSlice() {
		return errors.New("it takes one value, not a list")
	}
	if flag.Enum != "" && !flag.EnumMap()[fmt.Sprint(value)] {
		return fmt.Errorf("%q is not one of %s", value, strings.Join(flag.EnumSlice(), ", "))
	}
	trial := *flag.Value
	err := trial.Parse(kong.Scan().PushTyped(value, kong.FlagValueToken), reflect.New(flag.Target.Type()).Elem())
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}
