# shellcheck shell=sh
# Configures the field build for $arch, arm64 or armhf, in $build, with Debian's libraries for it in $sysroot.
# Sourced by the other scripts, from the top folder.
. scripts/packages.sh

case ${arch:?} in
arm64) triplet=aarch64-linux-gnu processor=aarch64 ;;
armhf) triplet=arm-linux-gnueabihf processor=arm ;;
*) echo "unknown architecture: $arch" >&2 && exit 2 ;;
esac
build=$PWD/build-$arch
sysroot=$build/sysroot

libraries="$FIELD_LIBRARIES libcmocka-dev"
if [ "$(cat "$sysroot/packages" 2>/dev/null)" != "$libraries" ]; then
    echo "Unpacking Debian's $arch libraries into $sysroot"
    foreign_apt "$arch" "$build/apt" update
    # shellcheck disable=SC2086 # one word for each package
    foreign_apt "$arch" "$build/apt" install --download-only --no-install-recommends $libraries
    for package in "$build"/apt/archives/*.deb; do dpkg-deb -x "$package" "$sysroot"; done
    # An absolute link would dangle, and the linker would then take the static library.
    find "$sysroot" -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$sysroot" {} \;
    echo "$libraries" >"$sysroot/packages"
fi

export PKG_CONFIG_SYSROOT_DIR="$sysroot" PKG_CONFIG_LIBDIR="$sysroot/usr/lib/$triplet/pkgconfig"
cmake -B "$build" -G Ninja --log-level=WARNING -DWEEDSIGHT_FIELD=ON -DWEEDSIGHT_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$processor" -DCMAKE_C_COMPILER="$triplet-gcc" \
    -DCMAKE_SYSROOT="$sysroot" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
    -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-$processor;-L;$sysroot"
