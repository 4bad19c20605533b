# Where each file goes under a prefix, for scripts/install and scripts/package. Source it after setup.sh.

# lay_out DIRECTORY PREFIX: puts the built files in DIRECTORY, to be used from PREFIX.
lay_out() {
    local into=$1 prefix=$2 example
    # `install` replaces a file instead of writing into it, so a server that has the old module loaded is safe. The
    # module is executable because servers refuse one that is not.
    install -D -m 755 "$SIGNIN_MODULE" "$into/lib/libsignin.so"
    install -D -m 755 "$SIGNIN_CLI" "$into/bin/signin-cli"
    strip --strip-debug "$into/lib/libsignin.so" "$into/bin/signin-cli"

    example=$(<redis.conf.example)
    put "$into/share/redis-signin/redis.conf.example" \
        <<<"${example/loadmodule \/usr\/local\/lib\/libsignin.so/"loadmodule \"$prefix/lib/libsignin.so\""}"
    put "$into/share/doc/redis-signin/copyright" <LICENSE
    "$SIGNIN_CLI" completions bash | put "$into/share/bash-completion/completions/signin-cli"
    "$SIGNIN_CLI" completions zsh | put "$into/share/zsh/site-functions/_signin-cli"
    "$SIGNIN_CLI" completions fish | put "$into/share/fish/vendor_completions.d/signin-cli.fish"
}

# Saves standard input as a file that everyone can read.
put() { install -D -m 644 /dev/stdin "$1"; }
