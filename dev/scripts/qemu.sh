#!/usr/bin/env bash
# Runs the sandbox's tests as an ordinary user on one of Debian's kernels, in a machine with no network.
# It sees this machine's files, read-only. Needs qemu-system-x86, busybox-static, kmod, cpio and e2fsprogs.
# Usage: qemu.sh KERNEL-PACKAGE [TEST FLAG...]
set -euo pipefail
package=$1
shift

dir=$(mktemp -d /var/tmp/hame-qemu.XXXXXX)
trap 'rm -rf "$dir"' EXIT
mkdir -p "$dir"/{disk/home,initrd/{bin,modules,host}}
go test -tags outside -c -o "$dir/disk/" ./sandbox ./policy
cd "$dir"

apt-get download -qq "$(apt-cache depends "$package" | awk '/Depends: linux-image/ { print $2; exit }')" 2>/dev/null
dpkg -x ./*.deb kernel
[ -e kernel/lib ] || ln -s usr/lib kernel/lib
version=$(ls kernel/lib/modules)
depmod -b kernel "$version"
modprobe -d kernel -S "$version" --show-depends -a virtio_pci virtio_blk 9p 9pnet_virtio crc32c_generic ext4 overlay unix_diag tcp_diag |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
        cp "$module" initrd/modules/
        basename "$module"
    done >initrd/order

cat >disk/run <<END
for test in /tmp/*.test; do
    env -i PATH=$(printf %q "$PATH") HOME=/tmp/home LANG=C.UTF-8 "\$test" $(printf '%q ' "$@") || exit
done
echo "passed on \$(uname -r)"
END
cp "$(command -v busybox)" initrd/bin/
cat >initrd/init <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in $(cat /order); do insmod "/modules/$module"; done
mount -t 9p -o ro,cache=loose,msize=512000 host /host
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t devtmpfs dev /host/dev
mkdir /host/dev/pts /host/dev/shm
mount -t devpts -o ptmxmode=666 pts /host/dev/pts
mount -t tmpfs shm /host/dev/shm
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s fd/1 /host/dev/stdout
ln -s fd/2 /host/dev/stderr
mount -t ext4 /host/dev/vda /host/tmp
chown -R 65534:65534 /host/tmp
chmod 1777 /host/tmp
ip link set lo up
# A process under chroot may not make user namespaces. The machine stops when this one ends.
exec switch_root /host /usr/bin/setpriv --reuid 65534 --regid 65534 --clear-groups /bin/bash -c 'cd /tmp; bash run; sleep 1'
END
chmod +x initrd/init
(cd initrd && find . | cpio --quiet -o -H newc) >initrd.img
mkfs.ext4 -q -d disk disk.img 4G

qemu-system-x86_64 -accel "${ACCEL:-tcg}" -cpu max -smp 2 -m 3G -nic none -nographic -no-reboot \
    -kernel "kernel/boot/vmlinuz-$version" -initrd initrd.img -append 'console=ttyS0 loglevel=0 panic=-1' \
    -drive file=disk.img,format=raw,if=virtio \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap </dev/null | tee log
grep -q "passed on $version" log
