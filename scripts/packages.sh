# shellcheck shell=sh
# The Debian packages that each kind of build needs. Sourced by the other scripts.

FIELD_LIBRARIES="libprotobuf-c-dev libjpeg-dev libpng-dev libtiff-dev liblcms2-dev libexif-dev libdeflate-dev libisal-dev libjansson-dev libcsv-dev libyaml-dev libexpat1-dev libunistring-dev libmicrohttpd-dev libmosquitto-dev nettle-dev"

packages_for() {
    case $1 in
    field) echo gcc libc6-dev cmake ninja-build pkgconf protobuf-compiler protobuf-c-compiler "$FIELD_LIBRARIES" ;;
    full)
        echo "$(packages_for field)" libavformat-dev libavcodec-dev libswscale-dev libheif-dev libcurl4-openssl-dev
        # GDAL is needed only to run. The name of its library changes with each release, and this one brings it.
        echo gdal-bin
        # Debian has no oneDNN for 32-bit processors.
        [ "$(getconf LONG_BIT)" = 32 ] || echo libdnnl-dev
        ;;
    cache) echo ccache ;;
    cuda) echo g++ ;; # the toolkit and cuDNN come from NVIDIA
    mpi) echo libopenmpi-dev openmpi-bin ;;
    test) echo libcmocka-dev locales libonnx-testdata ;;
    python) echo python3 python3-venv ;;
    python-test) echo python3 python3-cffi python3-numpy python3-pil python3-pytest ;;
    wheel) echo "$(packages_for field) $(packages_for python)" libcurl4-openssl-dev ;;
    bench) echo "$(packages_for python)" python3-dev g++ ;; # torch.compile builds C++
    clang) echo clang libclang-rt-dev lld ;;
    lint) echo git universal-ctags clang-format clang-tidy shellcheck eslint node-typescript ;;
    package) echo dpkg-dev file ;;
    install-test) echo g++ groff-base ;;
    bare-root) echo git debootstrap ;;
    browser) echo chromium ;;
    peers) echo mosquitto mosquitto-clients gpsd ;;
    arm) echo qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross ;;
    ci) for group in full cuda mpi test python python-test clang lint package install-test browser peers arm; do packages_for "$group"; done ;;
    *) echo "unknown group of packages: $1" >&2 && return 2 ;;
    esac
}

# Usage: foreign_apt ARCH FOLDER ARGUMENT...
# apt with a state of its own, in which nothing is installed. Multiarch would upgrade the host's libraries.
foreign_apt() (
    foreign=$1 state=$2
    shift 2
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    : >"$state/status"
    apt-get -qq -o APT::Architecture="$foreign" -o APT::Architectures="$foreign" -o Dir::State="$state" \
        -o Dir::State::status="$state/status" -o Dir::Cache="$state" "$@"
)
