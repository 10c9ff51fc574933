# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The QEMU machine. It boots once and is saved in the cache; each run resumes from there. QEMU runs
# in a work folder, so that no user's path has to pass as an option.

# The default machine's devices begin where this much RAM ends.
RAM_SIZE=1008M
KERNEL_OPTIONS="console=ttyAMA0 panic=-1 quiet cryptomgr.notests"
BOOT_SECONDS=900

# start_qemu SECONDS PLUGIN_OPTIONS QEMU_OPTION...: becomes QEMU.
start_qemu() {
	local core=(-cpu cortex-a53) count

	count=$(grep -c '^cpu ' hardware)
	! grep -q '^ete ' hardware || core=(-cpu neoverse-n1 -machine virtualization=on)
	exec timeout --foreground -k 5 "$1" "${QEMU[@]}" -nodefaults -nic none -display none \
		-machine "virt,gic-version=$((count > 8 ? 3 : 2)),its=off,memory-backend=ram" \
		"${core[@]}" -smp "$count" -accel tcg,thread=single -icount shift=0,sleep=off \
		-no-reboot -m "$RAM_SIZE" -object "memory-backend-ram,id=ram,size=$RAM_SIZE" \
		-plugin "./board.so,hardware=hardware$2" -serial file:console \
		-fsdev local,id=host,path=host/,security_model=none,multidevs=remap \
		-device virtio-9p-device,id=host,fsdev=host,mount_tag=host,bus=virtio-mmio-bus.0 \
		-fsdev local,id=job,path=job,security_model=none \
		-device virtio-9p-device,id=job,fsdev=job,mount_tag=job,bus=virtio-mmio-bus.1 \
		-global migration.store-global-state=off "${@:3}"
}

# kernel_options MACHINE: with KASLR, Linux turns KPTI on for all of QEMU's cores. That is right for
# the real boards. A Neoverse N2 has E0PD and does without, and the TRBE's driver refuses it.
kernel_options() {
	case $1 in
	default | server*) echo "$KERNEL_OPTIONS kpti=0" ;;
	*) echo "$KERNEL_OPTIONS" ;;
	esac
}

# Prints the monitor commands that save the machine, once it is ready or QEMU has ended.
save_when_ready() {
	until [[ -e ended ]] || grep -qs 'board: ready' console; do
		sleep 0.1
	done
	printf '%s\n' stop 'migrate_set_parameter max-bandwidth 100G' 'migrate "exec:cat >state"' \
		'info migrate' quit
}

fill_plugin() {
	gcc -std=gnu11 -D_GNU_SOURCE -O2 -g -flto -Wall -Wextra ${CI:+-Werror} -shared -fPIC \
		-fvisibility=hidden -o "$1/board.so" "$HERE"/plugin/*.c
}

# prepare_boot FLAVOUR MACHINE KERNEL HARDWARE-OPTION...: fills the current folder and the array BOOT.
prepare_boot() {
	PYTHONPATH=$TOP /usr/bin/python3 -B -m tests.board.machines "$3" "--machine=$2" "${@:4}"
	make_initramfs "$1" "$3" "$PWD/initramfs"
	ln -s "$3"/boot/vmlinuz-* vmlinuz
	BOOT=(-kernel vmlinuz -dtb board.dtb -initrd initramfs -append "$(kernel_options "$2")")
}

# fill_machine FLAVOUR MACHINE KERNEL PLUGIN HARDWARE-OPTION... FOLDER
fill_machine() {
	local flavour=$1 machine=$2 kernel=$3 plugin=$4 options=("${@:5:$#-5}")

	echo "Booting the $flavour board ($machine, ${kernel##*/}), to save it for later runs"
	cd "${*: -1}" || return
	cp "$plugin/board.so" .
	prepare_boot "$flavour" "$machine" "$kernel" "${options[@]}"
	mkdir host job
	save_when_ready | {
		(start_qemu "$BOOT_SECONDS" '' "${BOOT[@]}" -monitor stdio >monitor) || rm -f state
		touch ended
	} || true
	if [[ ! -f state ]] || ! grep -q 'Migration status: completed' monitor; then
		[[ ! -f console ]] || tail -n 60 console
		echo "board: the boot failed"
		return 1
	fi
	rm -r initramfs vmlinuz host job monitor ended
}

# prepare_machine FLAVOUR MACHINE SERIES HARDWARE-OPTION...: links the saved machine into the
# current folder.
prepare_machine() {
	local flavour=$1 machine=$2 kernel plugin version saved

	use_qemu
	kernel=$(arm64_kernel "$3")
	plugin=$(cached "plugin-$(cat "$HERE"/plugin/* | digest)" fill_plugin)
	version=$({
		cat "$HERE"/{machines/*.{py,dts},lib/{machine,root}.sh,guest/*}
		"${QEMU[@]}" --version
		ls "$kernel/boot"
		echo "$plugin ${CSTRACE_LIBRARY_PACKAGES[*]} ${*:4}"
	} | digest)
	saved=$(cached "$flavour-$machine-$version" fill_machine "$flavour" "$machine" "$kernel" \
		"$plugin" "${@:4}")
	ln -s "$saved"/{board.so,hardware,state} .
}

# resume_machine SECONDS PLUGIN_OPTIONS: becomes QEMU.
resume_machine() {
	start_qemu "$1" ",resumed=on$2" -monitor none -incoming fd:3 3<state </dev/null
}

# boot_machine SECONDS PLUGIN_OPTIONS: after prepare_boot, becomes a QEMU that runs the job at once.
boot_machine() {
	start_qemu "$1" ",resumed=on$2" -monitor none "${BOOT[@]}" </dev/null
}
