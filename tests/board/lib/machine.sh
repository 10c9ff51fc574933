# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The QEMU machine. It runs in a work folder, so that no user's path has to pass as an option.

MACHINE=(-cpu cortex-a53 -smp 2 -m 1G -accel "tcg,thread=single" -nodefaults -nic none
	-display none -no-reboot)

fill_plugin() {
	gcc -std=gnu11 -D_GNU_SOURCE -O2 -g -flto -Wall ${CI:+-Werror} -shared -fPIC \
		-fvisibility=hidden -I"$TOP" -o "$1/board.so" "$HERE"/plugin/*.c
}

# fill_machine FLAVOUR KERNEL FOLDER
fill_machine() {
	local flavour=$1 kernel=$2 folder=$3

	make_initramfs "$flavour" "$kernel" "$folder/initramfs"
	(cd "$folder" && qemu-system-aarch64 -M virt,dumpdtb=virt.dtb "${MACHINE[@]}" 2>/dev/null)
	dtc -q -I dtb -O dts "$folder/virt.dtb" | cat - "$HERE/coresight.dtsi" |
		dtc -q -o "$folder/board.dtb"
	ln -s "$kernel"/boot/vmlinuz-* "$folder/vmlinuz"
}

# prepare_machine FLAVOUR: links the plugin and the boot files into the current folder.
prepare_machine() {
	local flavour=$1 kernel plugin machine

	kernel=$(arm64_kernel)
	plugin=$(cached "plugin-$(cat "$HERE"/plugin/* | digest)" fill_plugin)
	machine=$(cat "$HERE"/{coresight.dtsi,lib/*,guest/*} | digest)
	machine=$(cached "$flavour-$machine" fill_machine "$flavour" "$kernel")
	ln -s "$plugin/board.so" "$machine"/{initramfs,board.dtb,vmlinuz} .
	truncate -s 1G ram
}

# start_qemu SECONDS PLUGIN_OPTIONS: becomes QEMU.
start_qemu() {
	exec timeout --foreground -k 5 "$1" qemu-system-aarch64 -M virt,memory-backend=ram \
		"${MACHINE[@]}" -object memory-backend-file,id=ram,size=1G,mem-path=ram,share=on \
		-plugin "./board.so,ram=ram$2" -kernel vmlinuz -dtb board.dtb -initrd initramfs \
		-append "console=ttyAMA0 mem=1008M nokaslr panic=-1 quiet cryptomgr.notests" \
		-serial file:console \
		-virtfs local,path=host/,mount_tag=host,security_model=none,multidevs=remap \
		-virtfs local,path=job,mount_tag=job,security_model=none </dev/null
}
