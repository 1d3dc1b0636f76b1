<!-- A generic two-finger gripper that opens to 85 mm. All figures are assumed.
     It points along +z and closes along x. finger_joint and the gripper actuator run from 0 (open) to
     0.0425 (closed); the other finger mirrors it. Each finger presses with up to 40 N. -->
<mujoco model="parallel_gripper">
  <compiler angle="radian"/>

  <default>
    <default class="gripper_visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0" material="gripper_aluminium"/>
    </default>
    <default class="finger">
      <joint type="slide" axis="-1 0 0" range="0 0.0425" armature="1" solreflimit="0.005 1"/>
      <geom type="box" size="0.005 0.015 0.036" pos="0.008 0 0.036" mass="0" material="gripper_aluminium"/>
      <!-- A hard, strongly damped contact, or a held object would slowly slide out.
           The damping is set for steps of 2 ms or less. -->
      <default class="pad">
        <geom size="0.0015 0.014 0.02" pos="0.0015 0 0.052" material="rubber"
              priority="1" friction="1.2" solref="-50000 -850" solimp="0.995 0.995 0.001"/>
      </default>
    </default>
  </default>

  <asset>
    <material name="gripper_charcoal" rgba="0.2 0.21 0.24 1" specular="0.3"/>
    <material name="gripper_aluminium" rgba="0.7 0.72 0.76 1" specular="0.7"/>
    <material name="rubber" rgba="0.08 0.08 0.09 1" specular="0"/>
    <material name="gripper_accent" rgba="0.95 0.45 0.1 1" specular="0.4"/>
  </asset>

  <worldbody>
    <body name="gripper_base">
      <inertial pos="0 0 0.04" mass="0.7" diaginertia="0.0005 0.001 0.001"/>
      <geom name="housing" type="box" size="0.06 0.028 0.024" pos="0 0 0.044" mass="0" material="gripper_charcoal"/>
      <geom class="gripper_visual" type="cylinder" size="0.0315 0.01" pos="0 0 0.01"/>
      <geom class="gripper_visual" size="0.035 0.0285 0.004" pos="0 0 0.044" material="gripper_accent"/>
      <geom class="gripper_visual" size="0.058 0.008 0.002" pos="0 0 0.07"/>
      <site name="tcp" group="4" size="0.005" pos="0 0 0.122"/>

      <body name="left_finger" pos="0.0425 0 0.07">
        <joint name="finger_joint" class="finger"/>
        <inertial pos="0.007 0 0.035" mass="0.06" diaginertia="0.00003 0.00003 0.000004"/>
        <geom name="left_finger" class="finger"/>
        <geom name="left_pad" class="pad"/>
      </body>
      <body name="right_finger" pos="-0.0425 0 0.07" quat="0 0 0 1">
        <joint name="right_finger_joint" class="finger"/>
        <inertial pos="0.007 0 0.035" mass="0.06" diaginertia="0.00003 0.00003 0.000004"/>
        <geom name="right_finger" class="finger"/>
        <geom name="right_pad" class="pad"/>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="left_finger" body2="right_finger"/>
    <exclude body1="gripper_base" body2="left_finger"/>
    <exclude body1="gripper_base" body2="right_finger"/>
  </contact>

  <equality>
    <joint name="mirror" joint1="right_finger_joint" joint2="finger_joint" solref="0.004 1" solimp="0.99 0.999 0.001"/>
  </equality>

  <actuator>
    <position name="gripper" joint="finger_joint" kp="4000" kv="400" ctrlrange="0 0.0425" forcerange="-80 80"/>
  </actuator>
</mujoco>
