# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The QEMU machine. It boots once and is saved in the cache; each run resumes a copy. QEMU runs in
# a work folder, so that no user's path has to pass as an option.

MACHINE=(-cpu cortex-a53 -smp 2 -m 1G -accel "tcg,thread=single" -nodefaults -nic none
	-display none -no-reboot)
# KASLR would turn on KPTI, whose second vector table the plugin does not follow.
KERNEL_OPTIONS="console=ttyAMA0 mem=1008M kpti=0 panic=-1 quiet cryptomgr.notests"
BOOT_SECONDS=600
LEAVE_RAM_IN_ITS_FILE='migrate_set_capability x-ignore-shared on'
# guest/board-job waits for this byte of RAM, at address 0x7ff00000, to be set.
RESUMED_FLAG_OFFSET=$((0x3ff00000))

# start_qemu SECONDS PLUGIN_OPTIONS QEMU_OPTION...: becomes QEMU.
start_qemu() {
	exec timeout --foreground -k 5 "$1" "${QEMU[@]}" -M virt,memory-backend=ram \
		"${MACHINE[@]}" -object memory-backend-file,id=ram,size=1G,mem-path=ram,share=on \
		-plugin "./board.so,ram=ram$2" -serial file:console -monitor stdio \
		-virtfs local,path=host/,mount_tag=host,security_model=none,multidevs=remap \
		-virtfs local,path=job,mount_tag=job,security_model=none "${@:3}" >monitor
}

make_device_tree() {
	"${QEMU[@]}" -M virt,dumpdtb=virt.dtb "${MACHINE[@]}" 2>/dev/null
	dtc -q -I dtb -O dts virt.dtb | cat - "$HERE/coresight.dtsi" | dtc -q -o board.dtb
}

# Prints the monitor commands that save the machine, once it is ready or QEMU has ended.
save_when_ready() {
	until [[ -e ended ]] || grep -qs 'board: ready' console; do
		sleep 0.1
	done
	printf '%s\n' "$LEAVE_RAM_IN_ITS_FILE" 'migrate "exec:cat >state"' 'info migrate' quit
}

# fill_machine FLAVOUR KERNEL FOLDER
fill_machine() {
	local flavour=$1 kernel=$2

	echo "Booting the $flavour board, to save it for later runs"
	cd "$3" || return
	gcc -std=gnu11 -D_GNU_SOURCE -O2 -g -flto -Wall -Wextra ${CI:+-Werror} -shared -fPIC \
		-fvisibility=hidden -o board.so "$HERE"/plugin/*.c
	make_initramfs "$flavour" "$kernel" "$PWD/initramfs"
	make_device_tree
	ln -s "$kernel"/boot/vmlinuz-* vmlinuz
	mkdir host job
	truncate -s 1G ram
	save_when_ready | {
		(start_qemu "$BOOT_SECONDS" '' -kernel vmlinuz -dtb board.dtb -initrd initramfs \
			-append "$KERNEL_OPTIONS") || rm -f state
		touch ended
	} || true
	if [[ ! -f state ]] || ! grep -q 'Migration status: completed' monitor; then
		[[ ! -f console ]] || tail -n 60 console
		echo "board: the boot failed"
		return 1
	fi
	fallocate --dig-holes ram
	rm -r initramfs vmlinuz virt.dtb host job monitor ended
}

# prepare_machine FLAVOUR: puts a copy of the saved machine in the current folder.
prepare_machine() {
	local flavour=$1 kernel version machine

	use_qemu
	kernel=$(arm64_kernel)
	version=$({
		cat "$HERE"/{coresight.dtsi,lib/{machine,root}.sh,guest/*,plugin/*}
		"${QEMU[@]}" --version
		ls "$kernel/boot"
		echo "${CSTRACE_LIBRARY_PACKAGES[*]}"
	} | digest)
	machine=$(cached "$flavour-$version" fill_machine "$flavour" "$kernel")
	ln -s "$machine"/{board.so,state} .
	cp "$machine/ram" .
	printf '\1' | dd of=ram bs=1 seek="$RESUMED_FLAG_OFFSET" conv=notrunc status=none
}

# resume_machine SECONDS PLUGIN_OPTIONS: becomes QEMU.
resume_machine() {
	start_qemu "$1" "$2" -incoming defer \
		<<<"$LEAVE_RAM_IN_ITS_FILE"$'\nmigrate_incoming "exec:cat state"'
}
