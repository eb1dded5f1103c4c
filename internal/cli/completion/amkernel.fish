# Completes amkernel in fish.
function __amkernel_suggest
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -g __amkernel_suggestions (amkernel completion fish -- $words[2..] "$typed" 2>/dev/null)
    set -q __amkernel_suggestions[1]
end

# While the condition fails, fish offers files.
complete -c amkernel -n __amkernel_suggest -f -a '$__amkernel_suggestions'
